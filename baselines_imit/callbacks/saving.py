"""Callbacks that write files. Only rank 0 writes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from baselines_imit.callbacks.base import BaseCallback
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.common.vec_env.vec_video_recorder import Camera
from baselines_imit.runtime import mpi, notices
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike, check_writable, user_path


class _EveryFewCalls(BaseCallback):
    def __init__(self, save_freq: int, save_path: PathLike, name_prefix: str, verbose: int) -> None:
        super().__init__(verbose)
        if save_freq < 1:
            raise UserError(f"save_freq must be at least 1, not {save_freq}.")
        self.save_freq, self.save_path, self.name_prefix = save_freq, save_path, name_prefix

    def _init_callback(self) -> None:
        mpi.world().from_root(lambda: check_writable(self._path()))

    def _path(self) -> Path:
        return user_path(self.save_path) / f"{self.name_prefix}_{self.num_timesteps}_steps.zip"

    def _on_step(self) -> bool:
        if self.n_calls % self.save_freq == 0 and mpi.world().rank == 0:
            self._save(self._path())
            self._say(f"Saved {self._path()}", verbosity=2)
        return True

    def _on_training_end(self) -> None:
        if self.n_calls < self.save_freq:
            notices.warn(
                f"{type(self).__name__} has saved nothing yet: save_freq is {self.save_freq:,}, and one step of all "
                "the envs counts as one. Lower it, or train for longer."
            )

    def _save(self, path: Path) -> None:
        raise NotImplementedError


class CheckpointCallback(_EveryFewCalls):
    """Saves the model as `<name_prefix>_<num_timesteps>_steps.zip` every `save_freq` calls."""

    def __init__(self, save_freq: int, save_path: PathLike, name_prefix: str = "rl_model", verbose: int = 0) -> None:
        super().__init__(save_freq, save_path, name_prefix, verbose)

    def _save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.model.save(str(path))


class SaveVecNormalizeCallback(_EveryFewCalls):
    """Saves the training env's VecNormalize, for `VecNormalize.load`. A model file has its statistics already."""

    def __init__(
        self, save_freq: int, save_path: PathLike, name_prefix: str = "vecnormalize", verbose: int = 0
    ) -> None:
        super().__init__(save_freq, save_path, name_prefix, verbose)

    def _init_callback(self) -> None:
        super()._init_callback()
        if self.model.get_vec_normalize_env() is None:
            raise UserError("SaveVecNormalizeCallback needs a VecNormalize around the env. Add one, or leave it out.")

    def _save(self, path: Path) -> None:
        self.model.get_vec_normalize_env().save(str(path))


def save_policy(folder: PathLike, model: Any, vec_normalize: VecNormalize | None = None) -> None:
    """Rank 0 writes `model.pkl` and, given a VecNormalize, `vec_normalize.pkl`. Neither is a pickle."""
    if mpi.world().rank == 0:
        user_path(folder).mkdir(parents=True, exist_ok=True)
        model.save(str(user_path(folder) / "model.pkl"))
        if vec_normalize is not None:
            vec_normalize.save(user_path(folder) / "vec_normalize.pkl")


class SavePolicyCallback(BaseCallback):
    """Calls `save_policy` into `<policy_dir>/<step>`, with five digits or more. Put it in an EveryNTimesteps."""

    def __init__(self, policy_dir: PathLike, vec_normalize: VecNormalize | None = None) -> None:
        super().__init__()
        self.policy_dir, self.vec_normalize = policy_dir, vec_normalize

    def _on_step(self) -> bool:
        save_policy(user_path(self.policy_dir) / f"{self.num_timesteps:05}", self.model, self.vec_normalize)
        return True


class VideoCallback(BaseCallback):
    """Records `video_length` steps of the training envs at the first call, and again every `video_freq` calls."""

    def __init__(
        self, video_freq: int, save_path: PathLike, video_length: int = 200, name_prefix: str = "training"
    ) -> None:
        super().__init__()
        self._camera = Camera(user_path(save_path), lambda call: call % video_freq == 0, video_length, name_prefix)

    def _on_step(self) -> bool:
        if mpi.world().rank == 0:
            self._camera.step_id = self.n_calls - 1
            self._camera.shoot(self.training_env)
        return True

    def _on_training_end(self) -> None:
        self._camera.close()
