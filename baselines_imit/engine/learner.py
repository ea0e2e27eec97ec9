"""The base of every learner that holds a policy. It is also the model that `learn` returns."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from baselines_imit import logger
from baselines_imit.engine import advice, saving
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.base_learner import BaseLearner, Metrics
from baselines_imit.engine.collector import Batch, Collector, Episode
from baselines_imit.engine.loop import StoppedByCallback
from baselines_imit.engine.parts import Parts
from baselines_imit.engine.settings import ActorCriticSettings, TrainingSettings
from baselines_imit.engine.trained_model import TrainedModel
from baselines_imit.engine.validation import Validation
from baselines_imit.runtime import mpi
from baselines_imit.runtime.policy import Policy
from baselines_imit.storage.files import PathLike

__all__ = ["Learner", "Metrics"]


class Learner(TrainedModel, BaseLearner):
    """A subclass gives `run_iteration`, which takes its steps with `gather`.

    What it holds besides its agent is resumed once it has a name in `shared_parts`, if it is equal on all ranks, or in
    `own_parts`.
    """

    Settings: ClassVar[Any] = ActorCriticSettings
    resumable: ClassVar[bool] = True

    def __init__(self, agent: Agent, settings: TrainingSettings, steps_per_iteration: int | None) -> None:
        """`steps_per_iteration` is over all ranks, and None if it varies."""
        TrainedModel.__init__(self, agent)
        BaseLearner.__init__(self, settings, steps_per_iteration)
        self.validation = Validation(self)
        self.shared_parts = Parts(agent=agent)
        self.own_parts = Parts(validation=self.validation)
        self._batches: list[Batch] = []

    def announce(self) -> None:
        super().announce()
        if self.iteration == 0:
            advice.check_effects(self.settings.chosen, self.settings.without_effect(self.agent.venv.action_space))

    def begin(self) -> None:
        if self.pretrained_score is None and self.settings.pretrain(self.agent):
            self.pretrained_score = self.validation.score()
            if mpi.world().rank == 0 and self.settings.num_eval:
                mean, length = self.pretrained_score
                logger.info(f"After pre-training the policy scores {mean:.1f} (mean length {length:.0f}).")

    def gather(self, collector: Collector, policy: Policy | None = None) -> Batch:
        """A batch from the policy as it stands, or from another. It is counted at the end of the iteration."""
        batch = self.hooks.rollout(collector, policy)
        is_first = self.iteration == 0 and not self._batches
        self._batches.append(batch)
        if is_first and self.settings.uses_demonstrations:
            self.compare_with_demonstrations(batch.obs.reshape(-1, *batch.obs.shape[2:]))
        if self.hooks.stopped:
            raise StoppedByCallback
        return batch

    def compare_with_demonstrations(self, obs: np.ndarray) -> None:
        settings: Any = self.settings
        advice.check_observations(settings.demonstrations, self.agent.venv.observation_space, obs)

    def count(self) -> int:
        """Adds every rank's new batches to the counters, and returns the number of episodes that ended in them."""
        batches, self._batches = self._batches, []
        own_steps = sum(batch.rewards.size for batch in batches)
        own_episodes = [episode for batch in batches for episode in batch.episodes]
        by_rank = mpi.world().allgather((own_steps, own_episodes))
        episodes = [episode for _, theirs in by_rank for episode in theirs]

        self.counted_steps += sum(steps for steps, _ in by_rank)
        self.uncounted_steps = 0
        self.num_episodes += len(episodes)
        if self.steps_per_iteration is None:  # the means are then of this iteration's episodes
            self.recent_episodes.clear()
        self.recent_episodes.extend(episodes)
        self.history.append((self.counted_steps, self.episode_means()[0]))
        return len(episodes)

    def evaluation_metrics(self, new_steps: int) -> Metrics:
        return self.validation.columns(new_steps // (mpi.world().size * self.agent.venv.num_envs))

    def check_ranks_agree(self) -> None:
        if mpi.world().size > 1:
            mpi.world().check_identical("weights or statistics", self.state()["shared"])

    def state(self) -> dict[str, Any]:
        """All that training needs to resume exactly. `shared` is equal on all ranks, and `own` is this rank's."""
        shared = {
            "counters": [self.iteration, self.counted_steps, self.num_episodes],
            "recent_episodes": list(self.recent_episodes),
            "history": np.array(self.history),
            "pretrained_score": self.pretrained_score,
        }
        own = {"seconds": self.seconds, "returns": self.agent.normalizer.returns}
        return {"shared": self.shared_parts.state(beside=shared), "own": self.own_parts.state(beside=own)}

    def restore(self, state: dict[str, Any]) -> None:
        shared, own = state["shared"], state["own"]
        self.iteration, self.counted_steps, self.num_episodes = shared["counters"]
        self.recent_episodes.clear()
        self.recent_episodes.extend(Episode(*episode) for episode in shared["recent_episodes"])
        self.history = [(int(steps), mean_return) for steps, mean_return in shared["history"].tolist()]
        self.pretrained_score = shared.get("pretrained_score")
        self.shared_parts.restore(shared)
        self.own_parts.restore(own)
        self.seconds, self.agent.normalizer.returns = own["seconds"], own["returns"]

    def save_state(self, path: PathLike) -> None:
        """Rank 0 writes the state of all ranks. All ranks must call it."""
        saving.write_state(path, self.state())

    def load_state(self, path: PathLike) -> None:
        """Into a learner with the same settings and env. All ranks must call it. An added rank starts afresh."""
        saved, rank = saving.read_state(path), mpi.world().rank
        own = saved["ranks"][rank] if rank < len(saved["ranks"]) else self.state()["own"]
        self.restore({"shared": saved["shared"], "own": own})
