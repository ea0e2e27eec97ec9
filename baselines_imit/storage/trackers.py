"""The log formats for Weights & Biases and MLflow. Their own environment variables say where the data goes."""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from typing import Any, Mapping

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage.log_formats import KVWriter, numbers_in

# Keys of a W&B run's config and summary, by which `table` and `plot` treat it as they do its folder.
ABOUT_THE_RUN, EVALUATION = "baselines_imit", "final_evaluation"


class Tracker(KVWriter):
    """Numbers only; the step counts rows from 1. The run's id is kept in `<name>-id`, for a resumed run to find."""

    name = ""

    def __init__(self, folder: Path, keep_rows: int = 0) -> None:
        self.folder, self.step = folder, keep_rows + 1
        self._is_described = False
        self.library = import_extra(self.name, self.name, f"The log format {self.name}")
        id_file = folder / f"{self.name}-id"
        try:
            self.run_id, self._sent = self._open(id_file.read_text() if keep_rows and id_file.exists() else None)
        except Exception as error:
            raise UserError(
                f"Cannot start a {self.name} run: {error} Set it up, or leave that log format out."
            ) from None
        id_file.write_text(self.run_id)

    def _open(self, run_id: str | None) -> tuple[str, int]:
        """Returns the run's id, and the last step that the tracker has."""
        raise NotImplementedError

    def _describe(self, config: dict[str, Any]) -> None:
        """Sends what is in the run's config.json."""
        raise NotImplementedError

    def _send(self, numbers: dict[str, float]) -> None:
        raise NotImplementedError

    def _end(self, completed: bool) -> None:
        raise NotImplementedError

    def _read(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}

    def _describe_once(self) -> None:
        """Not on opening, since a command writes config.json after that."""
        config = {} if self._is_described else self._read("config.json")
        if "settings" in config:
            self._describe(config)
        self._is_described = True

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        self._describe_once()
        if self.step > self._sent:
            self._send(numbers_in(kvs))
        self.step += 1

    def close(self) -> None:
        """A run that an error or a signal is ending is not marked as finished."""
        self._describe_once()
        self._end(completed=sys.exc_info()[0] is None)


class WandbOutputFormat(Tracker):
    name = "wandb"

    def _open(self, run_id: str | None) -> tuple[str, int]:
        project = os.environ.get("WANDB_PROJECT", "baselines_imit")
        self.run = self.library.init(
            dir=str(self.folder), project=project, id=run_id, resume=run_id and "allow", reinit="create_new"
        )
        return self.run.id, self.run.step - 1

    def _describe(self, config: dict[str, Any]) -> None:
        about = {key: config[key] for key in ("command", "ranks", "demonstrations") if key in config}
        self.run.config.update({**config["settings"], ABOUT_THE_RUN: about}, allow_val_change=True)

    def _send(self, numbers: dict[str, float]) -> None:
        self.run.log(numbers, step=self.step, commit=True)

    def _end(self, completed: bool) -> None:
        evaluation = self._read("evaluation.json") if completed else {}
        self.run.summary[EVALUATION] = {key: value for key, value in evaluation.items() if key != "returns"} or None
        self.run.finish(exit_code=0 if completed else 1)


class MlflowOutputFormat(Tracker):
    name = "mlflow"

    def _open(self, run_id: str | None) -> tuple[str, int]:
        self.client = self.library.MlflowClient()
        if run_id is not None:
            self.client.update_run(run_id, status="RUNNING")
            return run_id, int(self.client.get_run(run_id).data.metrics.get("row", 0))
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "baselines_imit")
        experiment = self.client.get_experiment_by_name(name)
        experiment_id = experiment.experiment_id if experiment else self.client.create_experiment(name)
        return self.client.create_run(experiment_id, run_name=str(self.folder)).info.run_id, 0

    def _describe(self, config: dict[str, Any]) -> None:
        if self.step == 1:  # a parameter cannot be changed
            parameters = [self.library.entities.Param(key, str(it)) for key, it in config["settings"].items()]
            self.client.log_batch(self.run_id, params=parameters)

    def _send(self, numbers: dict[str, float]) -> None:
        entities, now = self.library.entities, int(1000 * time.time())
        metrics = [entities.Metric(key, value, now, self.step) for key, value in {**numbers, "row": self.step}.items()]
        self.client.log_batch(self.run_id, metrics)

    def _end(self, completed: bool) -> None:
        self.client.set_terminated(self.run_id, "FINISHED" if completed else "FAILED")
