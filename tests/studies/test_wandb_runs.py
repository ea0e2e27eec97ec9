"""The real W&B client against a stand-in server, in a network namespace with nothing but loopback."""

import contextlib
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ISOLATED, environment, needs, needs_namespace, python_command
from wandb_server import Server

from baselines_imit import run


def tracked(name, alg, seed, score, group="main", tags=(), state="finished"):
    about = {"ranks": 2, "demonstrations": {"sha256": "a", "episodes": 4, "return_mean": 200.0}}
    history = [{"_step": 2, "misc/total_timesteps": 20, "eprewmean": score / 2}]
    history.append({"_step": 1, "misc/total_timesteps": 10, "eprewmean": "NaN", "video": {"path": "a.mp4"}})
    return {
        **dict(name=name, displayName=f"run {name}", state=state, group=group, tags=list(tags), history=history),
        "config": {"alg": alg, "env": "CartPole-v0", "seed": seed, "baselines_imit": about},
        "summary": {"final_evaluation": {"episodes": 50, "return_mean": score}},
    }


def is_alg(name, **more):
    return {"key": {"section": "config", "name": "alg.value"}, "op": "=", "value": name, **more}


def all_of(*filters):
    return {"op": "OR", "filters": [{"op": "AND", "filters": list(filters)}]}


RUNS = [
    tracked("a", "gail", 0, 100.0, tags=["paper", "new"]),
    tracked("b", "gail", 1, 140.0, tags=["paper"]),
    tracked("c", "ppo2", 0, 60.0, group="baselines"),
    tracked("../d", "ppo2", 1, 80.0, group="baselines", state="crashed"),
]
RUN_SETS = [
    {
        "name": "Ours",
        "filters": all_of(is_alg("gail"), is_alg("bc", disabled=True)),
        "selections": {"root": 1, "tree": ["a"]},
    },
    {"name": "Picked", "filters": all_of(), "selections": {"root": 0, "tree": ["a", "c"]}, "search": {"query": "n c"}},
    {"name": "Off", "enabled": False},
]
GRID = {"type": "panel-grid", "metadata": {"runSets": RUN_SETS}}
REPORT = {"id": "Vmlldzox==", "displayName": "Main results", "spec": {"blocks": [{"collapsedChildren": [GRID]}]}}


def table(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        run.main(["table", *words, "--json"])
    return json.loads(out.getvalue())


def scores(*words):
    return {cell["column"]: [it["score"] for it in cell["runs"]] for cell in table(*words)["cells"]}


def against_the_server():
    server = Server(RUNS, [REPORT])
    os.environ["WANDB_BASE_URL"] = server.url
    project = "wandb:team/paper"
    assert scores(project) == {"gail": [100, 140], "ppo2": [60]}
    assert "Left out: wandb:team/paper/../d: W&B has no final evaluation" in table(project)["notes"][0]
    assert scores(project, "--tag=paper,new") == {"gail": [100]}
    assert scores(project, "--group=baselines", "--metric=training_return") == {"ppo2": [30, 40]}
    assert scores(project, "--tag=paper", "--normalize", "--random_return=0") == {"gail": [0.5, 0.7]}
    assert "only its score over --episodes=50" in table(project, "--episodes=10")["notes"][0]
    link = f"{server.url}/team/paper/reports/Main-results--Vmlldzox"
    assert scores(link) == scores(f"{project}/reports/Main results") == {"Ours": [140], "Picked": [60]}
    for words in (["wandb:team/other"], [f"{project}/reports/Main"], [project, "--tag=none"]):
        with pytest.raises(SystemExit, match="2"):
            table(*words)

    assert server.histories_sent == 4
    RUNS[0]["history"].append({"_step": 3, "misc/total_timesteps": 30, "eprewmean": 99})
    assert scores(project, "--metric=training_return")["gail"] == [99, 70]
    assert server.histories_sent == 5
    server.runs = None
    assert scores(link, "--offline") == {"Ours": [140], "Picked": [60]}
    run.main(["plot", project, "--offline", "--out=curves.svg"])


@pytest.mark.slow
@needs("wandb")
@needs_namespace
@pytest.mark.skipif(shutil.which("ip") is None, reason="needs iproute2")
def test_runs_are_chosen_by_project_group_tag_and_report_and_kept_locally():
    quiet = dict(WANDB_ERROR_REPORTING="false", DO_NOT_TRACK="true", WANDB_API_KEY="0" * 40)
    variables = environment(HOME=os.getcwd(), XDG_CACHE_HOME="", WANDB_DIR=os.getcwd(), **quiet)
    variables = {name: value for name, value in variables.items() if not name.lower().endswith("_proxy")}
    command = [*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *python_command(__file__)]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    assert "Unfinished: wandb:team/paper/../d" in result.stdout
    assert "gail (n = 2)" in Path("curves.svg").read_text("utf-8")


def test_a_local_copy_of_version_1_is_read_without_the_client(monkeypatch, refused):
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    monkeypatch.delenv("WANDB_BASE_URL", raising=False)
    assert "no local copy" in refused("table", "wandb:team/paper", "--offline")
    assert "wandb:ENTITY/PROJECT" in refused("table", "wandb:paper", "--offline")

    folder, stamp = (
        Path("cache/baselines_imit/wandb/74234e98afe7498f"),
        {"format": "baselines_imit.wandb", "version": 1},
    )
    (folder / "run-1").mkdir(parents=True)
    (folder / "choice-ab351ebf55f5b20f.json").write_text(json.dumps({**stamp, "runs": [[None, "run-1"]]}))
    (folder / "run-1/progress.csv").write_text("global_step,charts/episodic_return\n1,4\n2,nan\n3,8\n")
    about = {"address": "wandb:team/paper/a", "state": "finished", "settings": {"alg": "ppo", "env": "A-v0", "seed": 1}}
    (folder / "run-1/run.json").write_text(json.dumps({**stamp, **about}))
    assert scores("wandb:team/paper", "--offline", "--metric=training_return") == {"ppo": [6]}


if __name__ == "__main__":
    against_the_server()
