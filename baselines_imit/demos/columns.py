"""The settings that say how to read other projects' demonstrations, and the record of how they were read."""

from __future__ import annotations

import collections
from dataclasses import dataclass, field

from baselines_imit.runtime.settings import Settings, setting

__all__ = ["COLUMN_FLAGS", "Columns", "Reading", "words_of"]

# The flag that names each part of a step.
COLUMN_FLAGS = {
    "obs": "obs_columns",
    "acts": "action_columns",
    "rews": "reward_column",
    "next_obs": "next_obs_columns",
    "ends": "done_column",
    "labels": "episode_column",
}


@dataclass
class Columns(Settings):
    obs_columns: str | None = setting(
        None,
        "The columns or entries of a demonstration file that hold observations: names, patterns such as 'q*', or "
        "ranges such as 'x:z' or '0:3' (with both ends), with commas. None: those with a usual name, such as obs0.",
    )
    action_columns: str | None = setting(None, "The same for the actions. None: act0, act1, ... or action, if any.")
    reward_column: str | None = setting(None, "None: 'reward', if there is one.")
    episode_column: str | None = setting(None, "A new value starts a new episode. None: 'episode', if there is one.")
    done_column: str | None = setting(None, "True or 1 in an episode's last step. None: 'done', if there is one.")
    next_obs_columns: str | None = setting(None, "The observations after each step. None: next_obs0, ..., if any.")
    tuple_order: str | None = setting(
        None,
        "What the parts of a stored tuple are, with commas: obs, action, reward, next_obs, done, not_done, terminated, "
        "truncated, or _ to skip one. None: as the data shows.",
    )
    episode_length: int | None = setting(
        None, "The time limit, in steps, of demonstrations that do not mark it. None: as the data shows.", at_least=1
    )
    leading_axes: str | None = setting(
        None,
        "What the first axes of the stored arrays count. None: as the data shows.",
        choices=("steps", "episodes,steps", "steps,envs"),
    )
    row_gaps: str | None = setting(
        None,
        "What it means if a stored next observation is not the next row's observation: an episode ends there, or "
        "steps were left out. None: as the data shows.",
        choices=("ends", "skips"),
    )
    data_key: str | None = setting(
        None, "In a file with several data sets, the one to read, such as 'train'. A pattern such as '*' joins several."
    )


def words_of(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


@dataclass
class Reading:
    """What the user has settled about one data set, and what its readers have found and chosen so far."""

    columns: Columns = field(default_factory=Columns)
    format: str | None = None
    choices: list[str] = field(default_factory=list)
    _oddities: collections.Counter[str] = field(default_factory=collections.Counter)

    def is_format(self, name: str) -> None:
        """The first reader that knows the format names it."""
        self.format = self.format or name

    def chose(self, sentence: str) -> None:
        """For `inspect` to show."""
        if sentence not in self.choices:
            self.choices.append(sentence)

    def note(self, sentence: str) -> None:
        """For every command to show. `{count}` stands for how often it was noted."""
        self._oddities[sentence] += 1

    @property
    def notes(self) -> list[str]:
        return [sentence.replace("{count}", str(count)) for sentence, count in self._oddities.items()]
