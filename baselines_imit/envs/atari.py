"""gym's -v0 and -v4 Atari games, on `ale-py`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.envs.task import Task
from baselines_imit.runtime.env_api import Step
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.imports import import_extra


def find_rom(game: str) -> Path:
    """`<game>.bin` in the folder ALE_ROMS_DIR, or else among those that ale-py ships."""
    shipped = Path(import_extra("ale_py", "atari", "Atari").__file__).parent / "roms"
    folders = [shipped, Path(os.environ.get("ALE_ROMS_DIR") or shipped).expanduser()]
    roms = {path.stem: path for folder in folders for path in folder.glob("*.bin")}
    if game not in roms:
        raise UserError(
            f"There is no ROM of the Atari game '{game}'.{did_you_mean(game, roms)} "
            f"Set ALE_ROMS_DIR to a folder that holds {game}.bin."
        )
    return roms[game]


class AtariEnv(Task):
    """A step lasts `frameskip` frames, or a number drawn from the range (low, high). Actions are the game's own."""

    def __init__(
        self, game: str, obs_type: str = "image", frameskip: Any = (2, 5), repeat_action_probability: float = 0.0
    ) -> None:
        self._rom, self.obs_type, self.frameskip = find_rom(game), obs_type, frameskip
        ale_py = import_extra("ale_py", "atari", "Atari")
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", repeat_action_probability)
        super().__init__()
        self._actions = self.ale.getMinimalActionSet()
        self.action_space = seeding.Discrete(len(self._actions))
        self.observation_space = seeding.Box(0, 255, self._observe().shape, np.uint8)
        self.metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": 60 / np.mean(frameskip)}
        self._window: Any = None

    def seed(self, seed: int | None = None) -> list[int]:
        (seed,) = super().seed(seed)
        emulator_seed = seeding.hash_seed(seed + 1) % 2**31
        self.ale.setInt("random_seed", emulator_seed)
        self.ale.loadROM(str(self._rom))
        return [seed, emulator_seed]

    def get_action_meanings(self) -> list[str]:
        return [action.name for action in self._actions]

    def _observe(self) -> np.ndarray:
        return self.ale.getRAM() if self.obs_type == "ram" else self.ale.getScreenRGB()

    def reset(self) -> np.ndarray:
        self.ale.reset_game()
        return self._observe()

    def step(self, action: Any) -> Step:
        frames = self.frameskip if isinstance(self.frameskip, int) else self.np_random.randint(*self.frameskip)
        reward = sum(self.ale.act(self._actions[int(action)]) for _ in range(frames))
        return self._observe(), float(reward), self.ale.game_over(), {"ale.lives": self.ale.lives()}

    def snapshot(self) -> Any:
        """None: the emulator's state is not saved."""
        return None

    def render(self, mode: str = "human") -> Any:
        image = self.ale.getScreenRGB()
        if mode == "rgb_array":
            return image
        pygame = import_extra("pygame", "atari", "Showing a game")
        if self._window is None:
            self._window = pygame.display.set_mode((3 * image.shape[1], 3 * image.shape[0]))
        pygame.surfarray.blit_array(self._window, image.repeat(3, 0).repeat(3, 1).swapaxes(0, 1))
        pygame.display.flip()
        if pygame.event.get(pygame.QUIT):
            raise KeyboardInterrupt
        return None
