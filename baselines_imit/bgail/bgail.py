"""Bayesian GAIL (Jeon, Seo and Kim 2018): TRPO against an ensemble of discriminators that SVGD moves.

With one particle it is GAIL (Ho and Ermon 2016, arXiv:1606.03476). The iteration is in adversarial/trainer.py.
"""

from __future__ import annotations

from typing import Any

from baselines_imit import logger, registry
from baselines_imit.adversarial.trainer import AdversarialLearner
from baselines_imit.bgail.settings import BgailSettings
from baselines_imit.engine.learner import Learner
from baselines_imit.engine.on_policy import OnPolicyLearner
from baselines_imit.runtime.gym import Env

Settings = BgailSettings


make_learner = AdversarialLearner.on


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of BgailSettings.

    With `load_path` nothing is trained: the model runs for `max_iters` episodes, logging EpRew and EpLen.
    """
    settings = Settings.from_kwargs(kwargs)
    if settings.load_path is not None:
        return _evaluate(
            registry.get_alg_module(settings.generator).make_learner(env, settings),
            settings.max_iters or settings.max_episodes,
        )
    return make_learner(env, settings).result()


def _evaluate(model: OnPolicyLearner, episodes: int) -> Learner:
    policy = model.agent.actor()
    while episodes > 0:
        for episode in model.collector.collect(policy, deterministic=True).episodes[:episodes]:
            logger.logkvs({"EpRew": episode.true_return, "EpLen": episode.length})
            logger.dumpkvs()
            episodes -= 1
    return model
