"""The log formats for Weights & Biases and MLflow. Their own environment variables say where the data goes."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any, Mapping

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage.log_formats import KVWriter, numbers_in


class Tracker(KVWriter):
    """Numbers only; the step counts rows from 1. The run's id is kept in `<name>-id`, for a resumed run to find."""

    name = ""

    def __init__(self, folder: Path, keep_rows: int = 0) -> None:
        self.folder, self.step = folder, keep_rows + 1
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

    def _send(self, numbers: dict[str, float], settings: dict[str, Any]) -> None:
        raise NotImplementedError

    def writekvs(self, kvs: Mapping[str, Any]) -> None:
        config = self.folder / "config.json"
        if self.step > self._sent:
            first = self.step == 1 and config.exists()
            self._send(numbers_in(kvs), json.loads(config.read_text()).get("settings", {}) if first else {})
        self.step += 1


class WandbOutputFormat(Tracker):
    name = "wandb"

    def _open(self, run_id: str | None) -> tuple[str, int]:
        project = os.environ.get("WANDB_PROJECT", "baselines_imit")
        self.run = self.library.init(
            dir=str(self.folder), project=project, id=run_id, resume=run_id and "allow", reinit="create_new"
        )
        return self.run.id, self.run.step - 1

    def _send(self, numbers: dict[str, float], settings: dict[str, Any]) -> None:
        self.run.config.update(settings)
        self.run.log(numbers, step=self.step, commit=True)

    def close(self) -> None:
        self.run.finish()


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

    def _send(self, numbers: dict[str, float], settings: dict[str, Any]) -> None:
        entities, now = self.library.entities, int(1000 * time.time())
        metrics = [entities.Metric(key, value, now, self.step) for key, value in {**numbers, "row": self.step}.items()]
        self.client.log_batch(self.run_id, metrics, [entities.Param(key, str(it)) for key, it in settings.items()])

    def close(self) -> None:
        self.client.set_terminated(self.run_id)
