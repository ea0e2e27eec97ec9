"""The released path of GAIL's discriminator, which is in algorithms/gail.py."""

from baselines_imit.algorithms.gail import Discriminator

__all__ = ["COLUMNS", "Discriminator"]

COLUMNS = ("generator_loss", "expert_loss", "disc_entropy", "generator_acc", "expert_acc")  # its `metric_names`
