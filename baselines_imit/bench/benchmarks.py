"""Named lists of tasks, each with its number of trials and its budget."""

from __future__ import annotations

import re
from typing import Any, Dict

from baselines_imit.runtime.errors import UserError, did_you_mean

__all__ = [
    "find_task_for_env_id_in_any_benchmark",
    "get_benchmark",
    "get_task",
    "list_benchmarks",
    "register_benchmark",
]

Benchmark = Dict[str, Any]  # a `name` and `tasks`, each a dict with an `env_id`

_benchmarks: dict[str, Benchmark] = {}


def register_benchmark(benchmark: Benchmark) -> None:
    """A task without a `desc` gets its env's name."""
    if benchmark["name"] in _benchmarks:
        raise UserError(f"There is a benchmark called {benchmark['name']} already. Choose another name.")
    for task in benchmark.get("tasks", []):
        task.setdefault("desc", re.sub(r"(NoFrameskip)?-v\d+$", "", task.get("env_id") or task["id"]))
    _benchmarks[benchmark["name"]] = benchmark


def list_benchmarks() -> list[str]:
    return list(_benchmarks)


def get_benchmark(benchmark_name: str) -> Benchmark:
    if benchmark_name not in _benchmarks:
        hint = did_you_mean(benchmark_name, _benchmarks)
        raise UserError(f"Unknown benchmark '{benchmark_name}'.{hint} There are: {', '.join(_benchmarks)}.")
    return _benchmarks[benchmark_name]


def get_task(benchmark: Benchmark, env_id: str) -> dict[str, Any] | None:
    return next((task for task in benchmark["tasks"] if task["env_id"] == env_id), None)


def find_task_for_env_id_in_any_benchmark(env_id: str) -> tuple[Benchmark | None, dict[str, Any] | None]:
    for benchmark in _benchmarks.values():
        task = get_task(benchmark, env_id)
        if task is not None:
            return benchmark, task
    return None, None


def _register(name: str, envs: str, ending: str, trials: int, **budget: int) -> None:
    tasks = [{"env_id": env + ending, "trials": trials, **budget} for env in envs.split()]
    register_benchmark({"name": name, "tasks": tasks})


_ATARI = "NoFrameskip-v4"
_SEVEN_GAMES = "BeamRider Breakout Enduro Pong Qbert Seaquest SpaceInvaders"
_HARD_GAMES = "Freeway Gravitar MontezumaRevenge Pitfall PrivateEye Solaris Venture"
_MOST_GAMES = (
    "Alien Amidar Assault Asterix Asteroids Atlantis BankHeist BattleZone BeamRider Bowling Breakout Centipede "
    "ChopperCommand CrazyClimber DemonAttack DoubleDunk Enduro FishingDerby Freeway Frostbite Gopher Gravitar "
    "IceHockey Jamesbond Kangaroo Krull KungFuMaster MontezumaRevenge MsPacman NameThisGame Pitfall Pong PrivateEye "
    "Qbert RoadRunner Robotank Seaquest SpaceInvaders StarGunner Tennis TimePilot Tutankham UpNDown Venture "
    "VideoPinball WizardOfWor Zaxxon "
)
_MUJOCO = "InvertedDoublePendulum InvertedPendulum HalfCheetah Hopper Walker2d Reacher Swimmer"
_BULLET = "InvertedDoublePendulum InvertedPendulum HalfCheetah Reacher Walker2D Hopper Ant"

_register("Atari50M", _SEVEN_GAMES, _ATARI, trials=2, num_timesteps=50_000_000)
_register("Atari10M", _SEVEN_GAMES, _ATARI, trials=6, num_timesteps=10_000_000)
_register("Atari1Hr", _SEVEN_GAMES, _ATARI, trials=2, num_seconds=3600)
_register("AtariExploration10M", _HARD_GAMES, _ATARI, trials=2, num_timesteps=10_000_000)
_register("Mujoco1M", _MUJOCO, "-v2", trials=6, num_timesteps=1_000_000)
_register("Bullet1M", _BULLET, "BulletEnv-v0", trials=6, num_timesteps=1_000_000)
_register("Atari50_10M", _MOST_GAMES, _ATARI, trials=2, num_timesteps=10_000_000)
_register("Fetch1M", "FetchReach FetchPush FetchSlide", "-v1", trials=6, num_timesteps=1_000_000)
