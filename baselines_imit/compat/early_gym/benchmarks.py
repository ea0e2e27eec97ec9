"""`gym.benchmarks` of 2017, from which scripts take their tasks and budgets, as in `gym.benchmark_spec('Atari40M')`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, NamedTuple, Sequence

from baselines_imit.compat.early_gym.benchmark_scoring import ClipTo01ThenAverage, TotalReward
from baselines_imit.runtime.errors import did_you_mean
from baselines_imit.runtime.gym import gym

__all__ = [
    "Benchmark",
    "BenchmarkView",
    "Registry",
    "Task",
    "benchmark_spec",
    "register_benchmark",
    "register_benchmark_view",
    "registry",
]


@dataclass(eq=False)
class Task:
    env_id: str
    trials: int
    max_timesteps: int | None = None
    max_seconds: float | None = None
    reward_floor: float = 0
    reward_ceiling: float = 100

    def __post_init__(self) -> None:
        if self.max_timesteps is None and self.max_seconds is None:
            raise gym.error.Error(f"The task on {self.env_id} has no budget. Give max_timesteps or max_seconds.")


class Benchmark:
    """Each of `tasks` is a dict of Task's fields."""

    def __init__(
        self,
        id: str,
        scorer: Any,
        tasks: Sequence[Mapping[str, Any]],
        description: str | None = None,
        name: str | None = None,
    ) -> None:
        self.id, self.scorer, self.description, self.name = id, scorer, description, name
        self.tasks = [Task(**task) for task in tasks]
        self.env_ids = {task.env_id for task in self.tasks}

    def task_specs(self, env_id: str) -> list[Task]:
        if env_id not in self.env_ids:
            raise gym.error.Unregistered(f"{self.id} has no task on {env_id}, only on {sorted(self.env_ids)}.")
        return [task for task in self.tasks if task.env_id == env_id]

    def score_evaluation(self, env_id: str, *episodes: Any, **by_name: Any) -> dict[str, Any]:
        """The arguments are those of the scorer's method."""
        return self.scorer.score_evaluation(self, env_id, *episodes, **by_name)

    def score_benchmark(self, score_map: Mapping[str, Sequence[float]]) -> float:
        return self.scorer.score_benchmark(self, score_map)


class BenchmarkView(NamedTuple):
    name: str
    benchmarks: list
    primary: str
    group: str


class Registry:
    def __init__(self) -> None:
        self.benchmarks: dict[str, Benchmark] = {}
        self.benchmark_views: dict[str, BenchmarkView] = {}
        self.benchmark_view_groups: dict[str, list[BenchmarkView]] = {}

    def register_benchmark_view(self, name: str, benchmarks: list[str], primary: str, group: str | None) -> None:
        view = self.benchmark_views[name] = BenchmarkView(name, benchmarks, primary, group or "Miscellaneous")
        self.benchmark_view_groups.setdefault(view.group, []).append(view)

    def register_benchmark(
        self,
        id: str,
        scorer: Any,
        tasks: Sequence[Mapping[str, Any]],
        description: str | None = None,
        name: str | None = None,
        add_view: bool = True,
        view_group: str | None = None,
    ) -> None:
        self.benchmarks[id] = Benchmark(id, scorer, tasks, description, name)
        if add_view:
            self.register_benchmark_view(name or id, [id], id, view_group)

    def benchmark_spec(self, id: str) -> Benchmark:
        if id not in self.benchmarks:
            raise gym.error.UnregisteredBenchmark(f"There is no benchmark {id}.{did_you_mean(id, self.benchmarks)}")
        return self.benchmarks[id]


registry = Registry()
register_benchmark, register_benchmark_view = registry.register_benchmark, registry.register_benchmark_view
benchmark_spec = registry.benchmark_spec

# gym 0.9.4's benchmarks, but for those on Minecraft. Each env has the rewards that score 0 and 1.
_ATARI = {
    "BeamRider": (363.9, 60000.0),
    "Breakout": (1.7, 800.0),
    "Enduro": (0.0, 5000.0),
    "Pong": (-20.7, 21.0),
    "Qbert": (163.9, 40000.0),
    "Seaquest": (68.4, 100000.0),
    "SpaceInvaders": (148.0, 30000.0),
}
_EXPLORATION = {
    "Freeway": (0.1, 31.0),
    "Gravitar": (245.5, 1000.0),
    "MontezumaRevenge": (25.0, 10000.0),
    "Pitfall": (-348.8, 1000.0),
    "PrivateEye": (662.8, 100.0),
    "Solaris": (2047.2, 5000.0),
    "Venture": (18.0, 100.0),
}
_CLASSIC = {"CartPole-v1": (0.0, 500.0), "Acrobot-v1": (-500.0, 0.0), "MountainCar-v0": (-200.0, -100.0)}
_MUJOCO = {
    "HalfCheetah": (-280.0, 4000.0),
    "Hopper": (16.0, 4000.0),
    "InvertedDoublePendulum": (53.0, 10000.0),
    "InvertedPendulum": (5.6, 1000.0),
    "Reacher": (-43.0, -0.5),
    "Swimmer": (0.23, 500.0),
    "Walker2d": (1.6, 5500.0),
}
_LARGE_MUJOCO = dict.fromkeys(["Ant", "Hopper", "Humanoid", "HumanoidStandup", "Walker2d"], (0, 100))


def _tasks(rewards: Mapping[str, Sequence[float]], suffix: str, trials: int, steps: int) -> list[dict[str, Any]]:
    return [
        dict(env_id=name + suffix, trials=trials, max_timesteps=steps, reward_floor=floor, reward_ceiling=ceiling)
        for name, (floor, ceiling) in rewards.items()
    ]


def _register_those_of_gym() -> None:
    atari = {
        "Atari200M": _tasks(_ATARI, "NoFrameskip-v4", 2, 200_000_000),
        "Atari40M": _tasks(_ATARI, "NoFrameskip-v4", 2, 40_000_000),
        "AtariExploration40M": _tasks(_EXPLORATION, "NoFrameskip-v4", 2, 40_000_000),
    }
    control = {
        "ClassicControl2": _tasks({"CartPole": (0, 100)}, "-v0", 1, 2000)
        + _tasks({"Pendulum": (0, 100)}, "-v0", 1, 1000),
        "ClassicControl": _tasks(_CLASSIC, "", 3, 100_000) + _tasks({"Pendulum": (-1400.0, 0.0)}, "-v0", 3, 200_000),
        "Mujoco10M": _tasks(_LARGE_MUJOCO, "-v1", 1, 1_000_000),
        "Mujoco1M": _tasks(_MUJOCO, "-v1", 3, 1_000_000),
    }
    for name, tasks in atari.items():
        register_benchmark(name, TotalReward(), tasks, name=name, view_group="Atari")
    for name, tasks in control.items():
        register_benchmark(f"{name}-v0", ClipTo01ThenAverage(), tasks, name=name, view_group="Control")


_register_those_of_gym()
