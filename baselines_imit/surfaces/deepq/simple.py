"""`deepq.deepq`, by its name until August 2018."""

from .deepq import ActWrapper, learn, load_act

__all__ = ["ActWrapper", "learn", "load"]

load = load_act
