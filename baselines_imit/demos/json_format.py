"""Demonstrations as JSON: one document, or one on each line, as RLlib's offline output has."""

from __future__ import annotations

import base64
import io
import json
from typing import IO, Any, Mapping

import numpy as np

from baselines_imit.demos.columns import Reading
from baselines_imit.demos.values import as_arrays, leaves, take
from baselines_imit.runtime.imports import import_extra
from baselines_imit.storage import limits, unpickle
from baselines_imit.storage.limits import Refused

__all__ = ["is_rllib", "read_json", "rllib_steps"]

_RLLIB_COLUMNS = ("obs", "new_obs", "actions", "rewards", "dones", "terminateds", "truncateds", "eps_id", "t")


def read_json(file: IO[bytes]) -> Any:
    """The document, or a list of them if there are several."""
    data = file.read()
    text = data.decode(json.detect_encoding(data), "replace").strip()
    documents, position, decoder = [], 0, json.JSONDecoder()
    while position < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise Refused(f"it is not valid JSON, or is cut short ({error})") from None
        documents.append(document)
        while position < len(text) and text[position].isspace():
            position += 1
    return documents[0] if len(documents) == 1 and not is_rllib(documents) else documents


def is_rllib(tree: Any) -> bool:
    first = tree[0] if isinstance(tree, list) and tree else None
    return isinstance(first, Mapping) and first.get("type") in ("SampleBatch", "MultiAgentBatch")


def rllib_steps(batches: list[Any], reading: Reading) -> dict[str, Any]:
    """All batches as one dict of arrays. RLlib writes fragments of several envs' episodes, which are put together."""
    reading.is_format("rllib")
    batches = [_of_one_policy(batch, reading) for batch in batches]
    batches = [{name: _column(batch[name], name) for name in _RLLIB_COLUMNS if name in batch} for batch in batches]
    steps: dict[str, Any] = {}
    for name, first in batches[0].items():
        columns = [leaves(batch[name]) if isinstance(first, Mapping) else {"": batch[name]} for batch in batches]
        joined = {path: np.concatenate([column[path] for column in columns]) for path in columns[0]}
        steps[name] = joined if isinstance(first, Mapping) else joined[""]
    if "eps_id" not in steps:
        return steps
    _, first_rows, episode_of_row = np.unique(steps["eps_id"], return_index=True, return_inverse=True)
    times = steps.get("t", np.arange(len(episode_of_row)))
    has_times = len(set(zip(episode_of_row.tolist(), times.tolist()))) == len(times)
    return take(steps, np.lexsort((times * has_times, first_rows[episode_of_row])))


def _of_one_policy(batch: Mapping[str, Any], reading: Reading) -> Mapping[str, Any]:
    if "policy_batches" in batch:
        policies, key = batch["policy_batches"], reading.columns.data_key
        if key not in policies and len(policies) != 1:
            raise Refused(f"it has the steps of several policies ({', '.join(policies)}). Choose one with --data_key")
        batch = policies[key if key in policies else next(iter(policies))]
    if len(set(batch.get("agent_index", ()))) > 1:
        raise Refused("it has the steps of several agents in one batch, and only single agents are read")
    return batch


def _column(value: Any, name: str) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], str):
        value = [_unpacked(row) for row in value]
    return as_arrays(_unpacked(value) if isinstance(value, str) else value, name)


def _unpacked(text: str) -> Any:
    """RLlib packs a column as base64 of an LZ4 frame of a pickle."""
    arrow = import_extra("pyarrow", "arrow", "Reading RLlib's compressed columns")
    packed, blocks, size = base64.b64decode(text), [], 0
    with arrow.CompressedInputStream(arrow.BufferReader(packed), "lz4") as stream:
        for block in iter(lambda: stream.read(2**20), b""):
            size += len(block)
            limits.check_size(size, len(packed))
            blocks.append(block)
    if not blocks[0].startswith(b"\x80"):
        raise Refused(
            "its columns were packed by pyarrow.serialize, which pyarrow no longer has. Write it again with RLlib's "
            "output_compress_columns=[]"
        )
    return unpickle.load(io.BytesIO(b"".join(blocks)), len(packed))
