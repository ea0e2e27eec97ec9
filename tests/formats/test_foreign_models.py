"""Other projects' models, statistics and logs."""

import json
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import CHECKPOINTS, EXPERT, FOREIGN, TESTS, run_python
from numpy.testing import assert_allclose

from baselines_imit import PPO2, bench, load_policy, logger, run
from baselines_imit.bench.results import read_log
from baselines_imit.common import plot_util
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.formats.files import read_model
from baselines_imit.runs.config_file import read_config
from baselines_imit.runtime.gym import spaces
from baselines_imit.storage import unpickle

MODELS = [
    ("baselines_ppo2_CartPole-v1/model", None),
    ("baselines_trpo_mpi_Hopper-v2/model", None),
    ("baselines_trpo_mpi_Hopper-v2/model.data-00000-of-00001", None),
    ("bgail_Hopper-v2/.", None),
    ("sb_ppo2_Pendulum-v0/model.pkl", None),
    ("sb_ppo2_Pendulum-v0/model.zip", None),
    ("sb_ppo2_Hopper-v2/model", "vecnormalize.pkl"),
    ("sb_ppo2_Hopper-v2/model.zip", "obs_rms.pkl"),
]


def case(name, stats):
    """The model's path, that of its statistics, its own outputs, and the flags for its env and its statistics."""
    folder = CHECKPOINTS / name.partition("/")[0]
    stats = stats and folder / stats
    flags = [f"--env={folder.name.rpartition('_')[2]}", *([f"--stats={stats}"] if stats else [])]
    return CHECKPOINTS / name, stats, np.load(folder / "probe.npz"), flags


@pytest.mark.parametrize(("name", "stats"), MODELS)
def test_a_model_gives_its_own_actions_when_loaded_and_converted(name, stats):
    path, stats, probe, flags = case(name, stats)
    assert_allclose(load_policy(path, stats).act(probe["obs"]), probe["action"], atol=1e-5)

    run.main(["convert", str(path), "converted", *flags])
    assert_allclose(load_policy("converted").act(probe["obs"]), probe["action"], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "stats"), [*(pytest.param(*model, marks=pytest.mark.slow) for model in MODELS[:-1]), MODELS[-1]]
)
@pytest.mark.slow
def test_a_model_gives_its_own_actions_and_values_when_trained_on(name, stats):
    path, _, probe, flags = case(name, stats)
    env = flags[0]
    model = run.main(["--alg=ppo2", f"--load_path={path}", *flags, "--num_timesteps=0", "--num_eval=0", "--nsteps=32"])
    assert_allclose(model.agent.actor().act(probe["obs"]), probe["action"], atol=1e-5)
    assert_allclose(model.agent.pi.value(model.agent.inputs(probe["obs"])), probe["value"].ravel(), atol=1e-4)
    model.agent.venv = model.collector.venv = run.build_env(run.common_arg_parser().parse_args([env]), False).unwrapped
    assert np.isfinite(list(model.run_iteration().values())).all()


@pytest.mark.parametrize("name", ["ppo", "a2c", "sac", "td3", "dqn"])
def test_stable_baselines3_actors_give_their_own_actions(inspect, name):
    expected, path = np.load(FOREIGN / "expected.npz"), FOREIGN / f"sb3-{name}.zip"
    assert len(np.unique(expected[f"{name}-actions"])) > 1
    assert_allclose(load_policy(path).predict(expected[f"{name}-obs"])[0], expected[f"{name}-actions"], atol=1e-5)
    assert (inspect(path)["trainable"], inspect(path)["notes"]) == (name in ("ppo", "a2c"), [])


def test_an_actor_without_a_critic_is_recorded_but_not_trained(refused):
    run.main(["record", str(FOREIGN / "sb3-sac"), "--env=Pendulum-v0", "--episodes=1", "--stochastic", "--out=demos"])
    assert "not trained further" in refused("--alg=ppo2", "--env=Pendulum-v0", f"--load_path={FOREIGN / 'sb3-sac'}")
    assert PPO2.load(FOREIGN / "sb3-ppo", "Pendulum-v0", n_steps=8, nminibatches=1).learn(8).num_timesteps == 8


def test_stable_baselines_weights_without_names_are_placed_by_their_shapes():
    path = CHECKPOINTS / "sb_ppo2_Pendulum-v0"
    _, weights = unpickle.loads((path / "model.pkl").read_bytes())
    settings = dict(observation_space=spaces.Box(-9, 9, (3,)), action_space=spaces.Box(-2, 2, (1,)))
    Path("listed").write_bytes(pickle.dumps((settings, list(weights.values()))))
    probe = np.load(path / "probe.npz")
    assert_allclose(load_policy("listed", activation="relu").act(probe["obs"]), probe["action"], atol=1e-5)
    assert np.abs(load_policy("listed").act(probe["obs"]) - probe["action"]).max() > 1e-3


@pytest.mark.parametrize(
    "order", ["pi/mlp_fc0 pi/mlp_fc1 pi vf/mlp_fc0 vf/mlp_fc1 vf", "pi/mlp_fc0 pi/mlp_fc1 vf/mlp_fc0 vf/mlp_fc1 vf pi"]
)
def test_the_oldest_ppo2_files_are_lists(order):
    variables = read_model(EXPERT).variables
    arrays = [variables[f"{layer}/{part}"] for layer in order.split() for part in "wb"]
    Path("00001").write_bytes(pickle.dumps([*arrays, variables["pi/logstd"]]))
    np.testing.assert_equal(read_model(".").variables, variables)


def test_the_gail_papers_policies_in_both_containers(evaluate):
    """A network that pushes CartPole towards where its pole is falling, once its input is standardised."""
    layer = {"AffineLayer": {"W": np.array([[0.0], [0], [1], [1]]), "b": np.zeros((1, 1))}}
    sums = {
        "mean_1_D": np.array([[0, 0, 0.01, 0]]),
        "meansq_1_D": np.array([[1, 1, 0.0101, 1]]),
        "count": np.array(9.0),
    }
    head = {"AffineLayer": {"W": np.array([[-1.0, 1]]), "b": np.zeros((1, 2))}}
    policy = {
        "GibbsPolicy": {
            "hidden": {"FeedforwardNet": {"layer_0": layer}},
            "out": head,
            "obsnorm": {"Standardizer": sums},
        }
    }

    def store(group, tree):
        for name, value in tree.items():
            store(group.create_group(name), value) if isinstance(value, dict) else group.create_dataset(
                name, data=value
            )

    with h5py.File("policy.h5", "w") as file:
        store(file, {"snapshots": {"iter0000000": {}, "iter0000020": policy}})
        spec = json.dumps([{"type": "fc", "n": 1}, {"type": "nonlin", "func": "lrelu"}])
        file.attrs["args"] = json.dumps({"env_name": "CartPole-v0", "policy_hidden_spec": spec})
    Path("policy.pkl").write_bytes(pickle.dumps({**policy, "nonlin_type": "lrelu"}))
    for path in ("policy.h5", "policy.h5/snapshots/iter0000020", "policy.pkl"):
        loaded = load_policy(path)
        assert_allclose(loaded.network(loaded.scalings[0](np.array([[0, 0, -0.09, 0]]))), [[0.01, -0.01]], rtol=1e-3)
    assert evaluate("policy.h5", "--episodes=2")["return_mean"] == 200


def test_statistics_beside_a_model_are_named_but_not_applied(capsys):
    shutil.copy(CHECKPOINTS / "sb_ppo2_Hopper-v2/model.zip", "Hopper.zip")
    Path("Hopper").mkdir()
    shutil.copy(CHECKPOINTS / "sb_ppo2_Hopper-v2/obs_rms.pkl", "Hopper")
    assert load_policy("Hopper.zip").scalings == []
    assert "not applied since they may be stale. To apply them: --stats Hopper/obs_rms.pkl" in capsys.readouterr().err
    assert len(load_policy("Hopper.zip", stats="Hopper").scalings) == 1
    assert capsys.readouterr().err == ""


def test_a_pickled_vec_normalize_keeps_its_settings():
    expected, loaded = (
        np.load(FOREIGN / "expected.npz"),
        VecNormalize.load(FOREIGN / "sb3-statistics.pkl", make_vec_env("Pendulum-v0")),
    )
    assert_allclose(loaded.normalize_obs(expected["ppo-obs"]), expected["scaled"], atol=1e-6)


def test_the_wrong_kind_is_told_what_it_is(refused):
    stats, model = CHECKPOINTS / "sb_ppo2_Hopper-v2/vecnormalize.pkl", CHECKPOINTS / "sb_ppo2_Hopper-v2/model.zip"
    assert "holds a model, not demonstrations. Make" in refused("--alg=gail", f"--expert_trajs_path={model}")
    assert "Give it with --stats" in refused("evaluate", stats)
    assert "entries states, actions" in refused("evaluate", FOREIGN / "padded-old.pt")
    assert "no observation statistics" in refused("evaluate", model, "--stats", stats.with_name("ret_rms.pkl"))
    assert "--env=ID" in refused("evaluate", model)


def test_evaluate_record_and_inspect_load_no_tensorflow_for_an_mlp():
    run_folder, theirs = TESTS / "formats/version-1", CHECKPOINTS / "sb_ppo2_Pendulum-v0/model.zip"
    commands = [
        ["evaluate", run_folder, "--episodes=1"],
        ["record", run_folder / "model-final", "--episodes=1", "--out=ours"],
        ["inspect", run_folder],
        ["inspect", EXPERT],
        ["evaluate", CHECKPOINTS / "baselines_ppo2_CartPole-v1/model", "--env=CartPole-v1", "--episodes=1"],
        ["record", theirs, "--env=Pendulum-v0", "--episodes=1", "--stochastic", "--out=theirs"],
        ["inspect", theirs],
    ]
    code = (
        "import json, sys, baselines_imit.run\n"
        "for command in json.loads(sys.argv[1]):\n"
        "    baselines_imit.run.main(command)\n"
        "    assert 'tensorflow' not in sys.modules, command"
    )
    text = run_python("-c", code, json.dumps(commands, default=str)).stdout
    assert "kind: policy\nformat: stable-baselines\n" in text
    assert "layers: [3, 32, 16, 1]" in text
    assert "use: python run.py evaluate" in text


@pytest.mark.slow
def test_inspect_knows_each_file_of_a_run(inspect):
    run.main("--alg=ppo2 --env=CartPole-v1 --nsteps=64 --max_iters=2 --num_eval=1 --log_path=run".split())
    kinds = {
        path.name: inspect(path)["kind"]
        for path in map(Path, ["run", "run/rms-0", "run/progress.csv", "run/0.0.monitor.csv"])
    }
    assert list(kinds.values()) == ["run", "statistics", "log", "log"]
    assert (inspect("run")["rows"], inspect("run")["model"]) == (2, "model-final")


def test_logs_with_a_torn_last_line_load():
    Path("0.monitor.csv").write_bytes(b'# {"t_start": 10, "env_id": "A"}\nr,l,t\r\n1.5,2,3\r\n2.5,3,9\r\n7')
    Path("1.monitor.json").write_text('{"t_start": 12}\n{"r": 4, "l": 5, "t": 2}\n{"r": 4, "l')
    Path("progress.csv").write_text("\ufeffeprewmean;fps\n1,5;\n2,5;3\n3,", "utf-8")
    assert bench.load_results(".")[["r", "l", "t"]].values.tolist() == [[1.5, 2, 3], [4, 5, 4], [2.5, 3, 9]]
    np.testing.assert_equal(logger.read_csv("progress.csv").values, [[1.5, np.nan], [2.5, 3]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("progress.txt", "Epoch\tAverageEpRet\tAverageTestEpRet\tTotalEnvInteracts\n0\t1.5\t7\t40\n1\t2.5\t8\t80\n"),
        ("progress.csv", "Iteration,AverageDiscountedReturn,AverageReturn\r\n0,7,1.5\r\n1,8,2.5\r\n"),
        ("progress.csv", "AverageReturn,Iteration,OriginalTaskAverageReturn\n7,0,1.5\n8,1,2.5\n"),
    ],
    ids=["Spinning Up", "rllab", "rllab with a learned reward"],
)
def test_other_projects_logs_give_the_envs_return(name, text, inspect):
    for path, contents in ((Path("run", name), text), (Path("notes/progress.txt"), "Try a wider network.\n")):
        path.parent.mkdir()
        path.write_bytes(contents.encode())
    (result,) = plot_util.load_results(".")
    assert result.progress[read_log(f"run/{name}").return_column].tolist() == [1.5, 2.5]
    assert [inspect(path)["last_return"] for path in ("run", f"run/{name}")] == [2.5, 2.5]


def test_the_zoos_yaml_tag_is_a_plain_mapping():
    Path("config.yml").write_text("!!python/object/apply:collections.OrderedDict\n- - [gamma, 0.98]\n  - [lam, 9e-1]\n")
    assert read_config(Path("config.yml")) == {"gamma": "0.98", "lam": "9e-1"}
