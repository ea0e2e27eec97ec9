"""reproduce, its recipes and its verdicts."""

import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TESTS
from scipy import stats

from baselines_imit import envs, load_demonstrations, run
from baselines_imit.bench.results import read_log
from baselines_imit.commands import sweep
from baselines_imit.commands.train import plan_from
from baselines_imit.envs.variants import Acrobot, ForwardHalfCheetah
from baselines_imit.runs.plan import presets_of
from baselines_imit.studies import agreement, results, verdicts
from baselines_imit.studies import recipe as recipes
from baselines_imit.studies.recipe import Published

SAVED = TESTS / "formats" / "version-1" / "reproduce"
TINY = SAVED / "tiny.yaml"
SEEDS = SAVED / "seeds.yaml"


def reproduce(capsys, *args):
    capsys.readouterr()
    run.main(["reproduce", *map(str, args)])
    return capsys.readouterr().out


def runs_in(path):
    return json.loads(Path(path).read_text())["runs"]


@pytest.fixture
def trained(monkeypatch):
    """Trains a recipe's runs in this process, to save starting one for each, and lists their names."""
    names = []

    def train(trials, folder, options):
        for trial in trials:
            run.main(trial.flags(folder))
            names.append(trial.name)
        return 0

    monkeypatch.setattr(sweep, "run", train)
    return names


@pytest.mark.slow
def test_a_tiny_recipe_runs_in_shards_and_its_report_can_be_rebuilt(capsys, evaluate, request):
    flags = [TINY, "--out=out", f"--experts={ROOT / 'data' / 'CartPole-v0'}"]
    assert "without --shard" in reproduce(capsys, *flags, "--shard=1/2")
    partial = reproduce(capsys, *flags, "--report_only")
    assert "trajectories=1/seed=0: it has not started" in partial
    assert "incomplete" in partial

    request.getfixturevalue("trained")
    reproduce(capsys, *flags)
    report, (one, two) = Path("out/report.md").read_text(), runs_in("out/results.json")
    assert two["score"] == evaluate("out/CartPole-v0/BC/trajectories=2/seed=0")["return_mean"]
    assert (one["expert"], one["random"]) == (200, pytest.approx(22, abs=4))
    assert re.findall(r"(\S+) \|$", report, re.MULTILINE)[2:] == ["above", "**below**"]
    assert report.endswith("- It is short.\n- The expert is \\*another\\* one.\n")
    reproduce(capsys, TINY, "--results=out/results.json", "--out=again")
    assert Path("again/report.md").read_text() == report
    assert Path("again/plot.png").read_bytes() == Path("out/plot.png").read_bytes()


@pytest.mark.slow
def test_unclipped_actions_reach_the_demonstrations_and_the_score(capsys, evaluate, trained):
    recipe = {
        "version": 1,
        "score": "stochastic",
        "methods": {"BC": {"alg": "bc", "max_iters": 1}},
        "runs": [{"trajectories": 1, "seeds": 0}],
        "rules": [{"actions": "unclipped", "set": {"max_episode_steps": 10}}],
        "tasks": {"Hopper-v2": {"expert_file": "expert"}},
    }
    Path("r.json").write_text(json.dumps(recipe))
    reproduce(capsys, "r.json", "--out=out", f"--experts={ROOT / 'data' / 'Hopper-v2'}")

    (episode,) = load_demonstrations(*Path("out/demonstrations").iterdir())
    assert len(episode) == 10
    assert np.abs(episode.acts).max() > 1
    model, score = Path("out", *trained), runs_in("out/results.json")[0]["score"]
    assert score == evaluate(model, "--stochastic", "--clip_actions=False")["return_mean"]
    assert score < evaluate(model, "--stochastic")["return_mean"]
    assert "not from the shipped data" in reproduce(capsys, "r.json", "--out=out", "--report_only")


@pytest.mark.slow
def test_each_seed_learns_from_episodes_of_its_own_that_no_evaluation_has(capsys, trained, monkeypatch):
    monkeypatch.setattr(verdicts, "plot", lambda *_: False)
    recipe = {
        "version": 1,
        "methods": {"BC": {"alg": "bc", "max_iters": 1, "max_episode_steps": 5}},
        "runs": [{"trajectories": 2, "seeds": [0, 1]}],
        "tasks": {"Reacher-v2": {"expert_file": ["absent.h5/inside", "expert"]}},
    }
    Path("r.json").write_text(json.dumps(recipe))
    flags = ["r.json", f"--experts={ROOT / 'data' / 'Reacher-v2'}"]
    reproduce(capsys, *flags, "--out=out")

    files, env = sorted(Path("out/demonstrations").iterdir()), envs.make("Reacher-v2")
    starts = [episode.obs[0].tobytes() for path in files for episode in load_demonstrations(path)]
    for seed in range(50):
        env.seed(seed)
        starts.append(env.reset().tobytes())
    assert len(set(starts)) == 2 * 2 + 50
    assert len({it["expert"] for it in runs_in("out/results.json")}) == 2

    Path("old/demonstrations").mkdir(parents=True)  # a folder that was begun with one recording for all seeds
    shutil.copy(files[0], Path("old/demonstrations", files[0].name.replace("-seed=0", "")))
    reproduce(capsys, *flags, "--out=old")
    assert len({it["expert"] for it in runs_in("old/results.json")}) == 1


def test_a_results_file_collects_seeds_and_spares_their_runs(capsys, refused, trained, monkeypatch):
    monkeypatch.setattr(verdicts, "plot", lambda *_: False)
    shutil.copy(SAVED / "seeds.json", "all.json")  # it has seeds 0 and 2
    flags = [SEEDS, "--out=out", "--merge_into=all.json"]
    assert "| 0, 2 (of 3) |" in reproduce(capsys, SEEDS, "--results=all.json")
    assert "seed=1: it has not started" in reproduce(capsys, *flags, "--report_only")
    assert Path("all.json").read_bytes() == (SAVED / "seeds.json").read_bytes()

    assert "| CartPole-v0 | PPO | ours | 2.6e2 | 0 to 2 |" in reproduce(capsys, *flags)
    first, new, last = runs_in("all.json")
    assert [first, last] == runs_in(SAVED / "seeds.json")
    returns = read_log("out/CartPole-v0/PPO/seed=1/0.0.monitor.csv").columns["r"]
    assert new["score"] == returns[-3:].mean() != returns.mean()
    assert re.fullmatch(r"[0-9a-f]{7,}(-dirty)?|v\d.*", *new["commits"])
    assert "holds 3 of the 3" in reproduce(capsys, *flags)
    assert trained == ["CartPole-v0/PPO/seed=1"]

    reproduce(capsys, SEEDS, "--out=out", "--seeds=1", "--report_only")
    shutil.copy(SAVED / "seeds.json", "other.json")
    reproduce(capsys, SEEDS, "--results=out/results.json", "--merge_into=other.json")
    assert runs_in("other.json") == runs_in("all.json")

    assert "max_iters is 1 there and 2 here" in refused("reproduce", *flags, "--budget=paper")
    stale = reproduce(capsys, SEEDS, "--out=out", "--budget=paper", "--report_only")
    assert "it ran with max_iters=1, not the recipe's 2" in stale


def test_seeds_from_before_and_after_a_change_of_preset_are_never_averaged(capsys, refused, trained, monkeypatch):
    monkeypatch.setattr(verdicts, "plot", lambda *_: False)
    reproduce(capsys, SEEDS, "--out=out", "--seeds=0", "--merge_into=old.json")
    presets = presets_of("ppo2")
    name, preset = next(iter(presets.items()))

    monkeypatch.setitem(presets, name, lambda it: {**preset(it), "save_interval": 7, "bc_noise": 0.0})
    assert "seed=1:" in reproduce(capsys, SEEDS, "--out=out", "--merge_into=old.json", "--dry_run")

    monkeypatch.setitem(presets, name, lambda it: {**preset(it), "max_grad_norm": 0.25})
    change = "max_grad_norm is its default there and 0.25 here"
    assert change in refused("reproduce", SEEDS, "--out=out", "--merge_into=old.json")
    assert len(trained) == 1
    assert "has changed" not in reproduce(capsys, SEEDS, "--out=out", "--report_only")

    assert change in reproduce(capsys, SEEDS, "--out=out", "--seeds=0,1")
    assert ["score" in it for it in runs_in("out/results.json")] == [False, True]
    assert change in refused("reproduce", SEEDS, "--results=out/results.json", "--merge_into=old.json")
    assert len(runs_in("old.json")) == 1


def test_results_of_version_1_open_but_take_no_runs_that_may_differ(capsys, refused):
    assert "| CartPole-v0 | 2 | BC |" in reproduce(capsys, TINY, f"--results={SAVED / 'results.json'}")
    shutil.copy(SAVED / "results.json", "old.json")
    assert "do not record their settings" in refused("reproduce", TINY, "--merge_into=old.json")


def test_the_interval_is_welchs():
    ours, theirs = [1410.0, 2230.0, 1650.0, 1985.0], Published(1587, 448, 10)
    _, low, high = agreement.difference(ours, theirs)
    for end in (low, high):
        test = stats.ttest_ind_from_stats(np.mean(ours) - end, np.std(ours, ddof=1), 4, *theirs, equal_var=False)
        assert test.pvalue == pytest.approx(0.05)


def test_against_a_single_run_the_interval_predicts_one_run():
    half_width = 4.3027 * 10 * (1 / 3 + 1) ** 0.5  # t for two degrees of freedom, and a standard deviation of 10
    expected = pytest.approx((5, 5 - half_width, 5 + half_width), rel=1e-4)
    assert agreement.difference([90, 100, 110], Published(95, None, 1)) == expected


@pytest.mark.parametrize(
    ("name", "cell", "scores", "verdict"),
    [
        ("copos-sil-2019", ("ForwardHalfCheetah", None, "PPO"), [1680, 1680], "too few seeds to tell"),
        ("copos-sil-2019", ("ForwardHalfCheetah", None, "PPO"), [1600, 1650, 1700, 1750], "agrees"),
        ("copos-sil-2019", ("ForwardHalfCheetah", None, "PPO"), [680, 1680, 2680], "too few seeds to tell"),
        ("copos-sil-2019", ("ForwardHalfCheetah", None, "PPO"), [1300, 1310, 1320], "**below**"),
        ("copos-sil-2019", ("ForwardHalfCheetah", None, "COPOS"), [1300, 1310, 1320], "agrees"),  # a wider spread
        ("mujoco1m", ("Reacher-v2", None, "ppo2"), [-11.6] * 3, "agrees"),  # 85% of the way from -40 is -11.7
        ("mujoco1m", ("Reacher-v2", None, "ppo2"), [-11.8] * 3, "**below**"),
        ("ho-ermon-2016", ("Ant-v2", 4, "Tuned GAIL"), [-40 + 66] * 3, "agrees"),  # the paper's is 0.758
        ("ho-ermon-2016", ("Ant-v2", 4, "GAIL"), [-40 + 86] * 3, "above"),
        ("ho-ermon-2016", ("Ant-v2", 4, "GAIL"), [-40], "too few seeds to tell"),
    ],
)
def test_verdicts_by_interval(name, cell, scores, verdict):
    assert table_of(recipes.load(name), cell, scores).endswith(f"| {verdict} |")


@pytest.mark.parametrize(
    ("rule", "cell", "scores", "verdict"),
    [
        ("share", ("Reacher-v2", None, "ppo2"), [-11.6] * 3, "meets"),
        ("share", ("Reacher-v2", None, "ppo2"), [-11.8] * 3, "**falls short**"),
        ("share", ("Reacher-v2", None, "ppo2"), [-30, -20, -1], "meets, by its interval"),
        ("margin", ("Ant-v2", 4, "GAIL"), [-40 + 66], "matches"),
        ("margin", ("Ant-v2", 4, "GAIL"), [-40 + 65], "**below**"),
        ("margin", ("Ant-v2", 4, "GAIL"), [-40 + 86], "above"),
    ],
)
def test_verdicts_by_share_and_margin(rule, cell, scores, verdict):
    name, threshold = {"share": ("mujoco1m", 0.85), "margin": ("ho-ermon-2016", 0.1)}[rule]
    recipe = recipes.load(name)
    recipe.verdict = {rule: threshold}
    assert table_of(recipe, cell, scores).endswith(f"| {verdict} |")


def table_of(recipe, cell, scores):
    shared = {**recipes.Cell(*cell)._asdict(), "random": -40, "expert": 60, "curve": []}
    return verdicts.table(recipe, {"runs": [{**shared, "seed": seed, "score": it} for seed, it in enumerate(scores)]})


@pytest.mark.parametrize("name", recipes.names())
def test_shipped_recipes_have_valid_runs(name):
    recipe = recipes.load(name)
    plans = [recipe.plan(budget, experts) for budget in recipes.BUDGETS for experts in ("shipped", "given")]
    distinct = {}
    for planned in (it for plan in plans for it in plan):
        assert (recipe.published(planned.cell) is not None) == bool(recipe.verdict)
        assert planned.whose_settings is not None
        distinct[str({**planned.trial.settings, "seed": 0, "num_expert_trajs": 0})] = planned.trial
    for trial in distinct.values():
        assert plan_from(trial.flags(Path())[:-1]).options.env == trial.settings["env"]


def test_the_manual_shows_what_the_committed_scores_give():
    script = runpy.run_path(str(ROOT / "docs" / "results" / "rebuild.py"))
    page = script["PAGE"].read_text("utf-8")
    assert script["rebuilt"](page) == page
    for name, (recipe, saved) in script["committed"]().items():
        assert f"<!-- begin {name} -->" in page
        planned = {
            (it.cell, it.seed, it.whose_settings, frozenset(it.protocol.items()))
            for budget in recipes.BUDGETS
            for experts in ("shipped", "given")
            for it in recipe.plan(budget, experts)
        }
        for it in saved["runs"]:
            assert (results.cell_of(it), it["seed"], it["settings"], frozenset(it["protocol"].items())) in planned


def test_the_forks_half_cheetah_observes_its_position_and_has_no_control_cost():
    variant, standard = envs.make(ForwardHalfCheetah), envs.make("HalfCheetah-v2")
    for env in (variant, standard):
        env.seed(0)
        env.reset()
    obs, reward, _, _ = variant.step(np.ones(6))
    standard_obs, standard_reward, _, _ = standard.step(np.ones(6))
    assert obs.tolist() == [standard.unwrapped.qpos[0], *standard_obs]
    assert reward == pytest.approx(standard_reward + 0.6)


def test_the_first_acrobot_observes_the_angles_of_the_second():
    first, second = envs.make(Acrobot), envs.make("Acrobot-v1")
    for env in (first, second):
        env.seed(0)
        env.reset()
    for action in [0] * 5 + [2] * 5:
        obs, later_obs = first.step(action)[0], second.step(action)[0]
        assert obs.astype(np.float32) in first.observation_space
        assert obs == pytest.approx([*np.arctan2(later_obs[[1, 3]], later_obs[[0, 2]]), *later_obs[4:]])


def test_listing_and_a_dry_run_write_nothing(capsys):
    assert "ho-ermon-2016" in reproduce(capsys, "--list")
    flags = ["--dry-run", "--tasks=Hopper,Reacher-v2", "--methods=ppo2", "--budget=paper", "--merge_into=new.json"]
    lines = reproduce(capsys, "mujoco1m", *flags).splitlines()
    assert re.match(r"12 run\(s\): roughly \d+ minutes", lines[-1])
    assert re.findall(r"--seed=(\d)", " ".join(lines)) == list("001122334455")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rules:", "rule:", "Did you mean 'rules'"),
        ("budget: paper", "method: GAIL", "one of BC, not 'GAIL'"),
        ("max_iters", "max_iter", "max_iters"),
        ("seeds: [0]", "seeds: [0, 0]", "each once"),
        ("seeds: [0]", "seeds: [a]", "not in a recipe's form"),
        ("random: 20, ", "", "`random` and `expert`"),
        ("version: 1", "version: 2", "version 1"),
        ("1: 20,", "1: {mean: 20, std: 3},", "source_seeds"),
        ("experts: given", "actions: raw", "one of clipped, unclipped, not 'raw'"),
        ("plot: trajectories", "compare_with: {BC: GAIL}", "one of BC, not 'GAIL'"),
        ("plot: trajectories", "last_episodes: 40", "score: training"),
    ],
)
def test_a_faulty_recipe_is_explained(refused, old, new, words):
    Path("r.yaml").write_text(TINY.read_text().replace(old, new))
    assert words in refused("reproduce", "r.yaml")
    assert not Path("log").exists()


def test_faulty_flags_are_explained(refused):
    assert "Did you mean 'mujoco1m'" in refused("reproduce", "mujoco")
    assert "has no task Ant" in refused("reproduce", "mujoco1m", "--tasks=Ant")
    assert "has no seed 3. It has 0, 1, 2." in refused("reproduce", "mujoco1m", "--seeds=0,3")
    assert "another file" in refused("reproduce", TINY, "--out=out", "--merge_into=out/results.json")
    assert "no CartPole-v0.h5" in refused("reproduce", "ho-ermon-2016", "--experts=.", "--tasks=CartPole")
    assert "not of sil-2018" in refused("reproduce", "sil-2018", f"--results={SAVED / 'results.json'}")
    assert "not a results.json" in refused("reproduce", TINY, f"--results={TINY}")


def test_all_data_sizes_of_a_task_share_one_expert():
    runs = [{"task": "A", "trajectories": count, "expert": mean} for count, mean in ((1, -1.1), (10, -5.0), (10, -6.0))]
    others = [{"task": "B", "trajectories": 1, "expert": 7.0}, {"task": "A", "trajectories": 0, "expert": None}]
    assert [run["expert"] for run in verdicts._on_one_scale([*runs, *others])] == [-5.5, -5.5, -5.5, 7.0, None]
