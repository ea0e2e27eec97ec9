"""engine/on_policy.py as it was released: every on-policy learner had the settings of cloning and self-imitation."""

from baselines_imit.algorithms.bc import CloningSettings
from baselines_imit.algorithms.sil import SilSettings
from baselines_imit.engine import on_policy
from baselines_imit.engine.on_policy import Estimates, OnPolicyLearner
from baselines_imit.runtime.settings import compose

__all__ = ["Estimates", "OnPolicyLearner", "OnPolicySettings"]

OnPolicySettings = compose(SilSettings, CloningSettings, on_policy.OnPolicySettings)
