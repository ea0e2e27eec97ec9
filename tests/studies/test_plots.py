"""What `plot` draws."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from fake_runs import fake_run, printed

from baselines_imit.studies import figures, selection
from baselines_imit.studies.comparison import Comparison
from baselines_imit.studies.runs import find_runs


def chart(**flags):
    options = figures.PlotOptions(**flags)
    entries = selection.entries_of_sources(["runs"], options, selection.ignored_with(options.x_setting))
    return figures.chart_of(Comparison(entries, options), options)


def test_curves_from_live_runs_and_from_old_monitors(capsys):
    fake_run("runs/a", returns=(10, 20, 30), num_expert_trajs=4)
    fake_run("runs/b", finished=False, returns=(30, 40), seed=1, num_expert_trajs=4)
    with open("runs/b/progress.csv", "a") as torn:
        torn.write("30")
    ((line,),) = (panel.lines for panel in chart().panels)
    assert (line.x[[0, -1]].tolist(), line.low[-1], line.high[-1]) == ([100, 200], 20, 40)

    Path("old/ppo/0").mkdir(parents=True)
    for rank, start in enumerate((100, 101)):
        header = json.dumps({"t_start": start, "env_id": "Hopper-v1"})
        Path(f"old/ppo/0/{rank}.monitor.csv").write_text(f"# {header}\nr,l,t\n{rank},10,1\n{rank + 2},20,3\n")
    (old,) = find_runs(["old"])
    np.testing.assert_allclose(figures.learning_curve(old), [[10, 20, 40, 60], [0, 0.5, 1, 1.5]])

    assert "Unfinished: runs/b" in printed(capsys, "plot", "runs", "old", "--out=curves.svg")
    assert all(
        words in Path("curves.svg").read_text() for words in ("Hopper-v1", "gail (n = 2)", "ppo (n = 1)", "expert")
    )
    printed(capsys, "plot", "runs", "--x=trajectories", "--episodes=1", "--out=scores.pdf")
    assert Path("scores.pdf").read_bytes().startswith(b"%PDF")


def test_one_expert_line_and_one_scale_in_both_kinds_of_plot():
    for count, mean in ((1, 400.0), (10, 100.0)):
        fake_run(f"runs/{count}", used={"episodes": count, "return_mean": mean}, num_expert_trajs=count)
    assert chart().panels[0].reference == chart(x="trajectories", episodes=1).panels[0].reference == 100
    (panel,) = chart(x="trajectories", episodes=1, normalize=True, random_return=0).panels
    assert (panel.reference, panel.lines[0].x.tolist(), panel.lines[0].value.tolist()) == (1, [1, 10], [2, 2])
    assert [line.value[-1] for line in chart(normalize=True, random_return=0).panels[0].lines] == [0.2, 0.2]


def test_cloning_is_a_flat_line_and_curves_follow_the_statistic():
    for seed, last in enumerate([0, 10, 20, 1000]):
        fake_run(f"runs/gail{seed}", returns=[0, last], seed=seed)
    fake_run("runs/bc", alg="bc")
    Path("runs/bc/progress.csv").write_text("TimestepsSoFar,bc_loss\n5,0.1\n")
    flat, curve = chart(statistic="iqm", episodes=1).panels[0].lines
    assert (flat.name, flat.x, flat.value.tolist(), curve.value[-1]) == ("bc", None, [200], 15)
    assert np.isnan(flat.low).all()
    ((loss,),) = (panel.lines for panel in chart(y="bc_loss").panels)
    assert loss.value[-1] == 0.1


def test_logs_of_spinning_up_and_rllab_keep_their_own_x_axis():
    logs = {
        "spinup/0/progress.txt": "Epoch\tAverageEpRet\tTotalEnvInteracts\n0\t5\t4000\n1\t7\t8000\n",
        "rllab/0/progress.csv": "Iteration,AverageDiscountedReturn,AverageReturn\n0,1,2\n1,3,4\n",
    }
    for name, text in logs.items():
        Path("runs", name).parent.mkdir(parents=True)
        Path("runs", name).write_text(text)
    ends = [(panel.xlabel, line.name, line.x[-1], line.value[-1]) for panel in chart().panels for line in panel.lines]
    assert ends == [("Iterations", "rllab", 1, 4), ("Env steps", "spinup", 8000, 7)]


def test_names_titles_and_sizes(capsys):
    fake_run("runs/a", env="reach:Reach-v0", gamma=0.9)
    assert chart().panels[0].title == "Reach-v0"
    names = '--rename={"gail": "_ours $1 or $2", "expert": "Human"}'
    flags = ["--title=Reaching", "--size=3x2", "--ylabel=Reward", "--log_x", "--counts=False", names]
    assert printed(capsys, "plot", "runs", "--out=a.svg", *flags) == (
        "Each method shows the mean ± the population standard deviation over seeds. "
        "On reach:Reach-v0, the expert is 200 (the mean in config.json).\nWrote a.svg.\n"
    )
    picture = Path("a.svg").read_text("utf-8")
    assert re.search(r'width="216(.0)?pt"', picture)
    for words in ("Reaching", "Reward", "Human", "_ours $1 or $2 -->", "10^{2}"):
        assert words in picture


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--size=big", "two numbers"),
        ("--log_y --ylim=0:1", "positive"),
        ("--x=trajectories --smooth=3", "smooth has no effect"),
        ("--x=gama", "Did you mean 'gamma'"),
        ("--y=EpRewMaen", "Did you mean 'EpRewMean'"),
        ("--y=loss --normalize", "Only returns"),
        ("--metric=success_rate", "for final scores"),
        ("--tag=paper", "runs in W&B"),
        ("--out=a.jpg", ".png, .svg or .pdf"),
    ],
)
def test_a_mistake_in_a_plot_is_explained(refused, flags, cause):
    fake_run("runs/a", gamma=0.9)
    assert cause in refused("plot", "runs", *flags.split())
