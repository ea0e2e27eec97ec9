"""Extras, config files, presets and the registry."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import run_python

from baselines_imit import run
from baselines_imit.commands.train import plan_from
from baselines_imit.common.models import mlp
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import tf
from baselines_imit.trpo_mpi import trpo_mpi


def settings_of(command, *more):
    return plan_from([*command.split(), *more]).as_dict()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("-2", -2),
        ("2**10", 1024),
        ("True", True),
        ("None", None),
        ("[64,64]", [64, 64]),
        ("{'a': (1, 'b')}", {"a": (1, "b")}),
        ("np.sqrt(2)", math.sqrt(2)),
        ("'quoted'", "quoted"),
    ],
)
def test_extras_are_parsed(text, value):
    parsed = run.parse(text)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    "text",
    [
        *["copy", "./x/y", "max", "a=b", "", "9**9**9", "'a'*10**10", "[0]*10**10", "1/0", "-" * 1500 + "x"],
        "open('marker', 'w')",
        "__import__('pathlib').Path('marker').touch()",
        "lambda f: open('marker', 'w')",
        "().__class__",
        "tf.io.gfile.makedirs('marker')",
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_stays_text_and_nothing_runs(text):
    assert run.parse(text) == text
    assert not Path("marker").exists()


def test_functions_are_parsed():
    words = ["run.py", "--lr=lambda f: 3e-4*f", "--activation", "tf.nn.relu", "--bare", "--x=a=b", "--n=1", "--n", "-2"]
    extras = run.parse_cmdline_kwargs(words)
    assert extras.pop("lr")(0.5) == 1.5e-4
    assert extras == {"activation": tf.nn.relu, "x": "a=b", "n": -2}
    assert run.parse("lambda f: max(f, 0.1) if f < 0.5 else 1")(0.01) == 0.1


def test_spellings_of_flags_agree():
    plain = settings_of("--alg=gail --env=Hopper-v2 --ent_coef=0.5 --total_timesteps=1000 --store_ckpt=True")
    assert settings_of("--alg gail --env-name Hopper-v2 --entcoeff 0.5 --store-ckpt --num_timestep=1e3") == plain
    assert settings_of("--alg=gail --render=False --log_path=1e3")["render"] is False
    assert settings_of("--alg=gail --log_path=1e3")["log_path"] == "1e3"


def test_network_keywords_change_the_default_network():
    command = "--alg=trpo_mpi --env=Hopper-v2"
    assert plan_from(command.split()).settings.network.function.sizes == [32, 32]
    assert plan_from([*command.split(), "--network=mlp"]).settings.network.function.sizes == [64, 64]
    varied = plan_from([*command.split(), "--num_hidden=[5,6,7]", "--activation=tf.nn.relu", "--layer_norm=true"])
    assert varied.settings.network.function == mlp(3, [5, 6, 7], "relu", True).function


def test_a_limit_that_is_given_replaces_the_default_one():
    limits = ("total_timesteps", "max_iters", "max_episodes")
    for flags, expected in {
        "": [0, 4001, 0],
        "--num_timesteps=5e3": [5000, 0, 0],
        "--total_timesteps=5000 --max_iters=0": [5000, 0, 0],
        "--max_episodes=7": [0, 0, 7],
    }.items():
        settings = settings_of(f"--alg=gail --preset=bgail-2018 {flags}")
        assert [settings[name] for name in limits] == expected


def test_presets_hold_the_originals_settings():
    def has(flags, **expected):
        settings = settings_of(flags)
        assert {name: settings[name] for name in expected} == expected

    common = dict(gamma=0.995, lam=0.97, max_kl=0.01, cg_damping=0.1, bootstrap_timeouts=False, gradient_penalty=0)
    common.update(clip_actions=False, normalize_env_ret=False, classifier_entcoeff=1e-3, pool_advantages=False)
    bgail = dict(timesteps_per_batch=1000, whole_episodes=True, vf_batch_size=1000, d_step=5, d_stepsize=0.01)
    bgail.update(observation_dependent_var=True, classifier_loss="sum", num_expert_trajs=25, **common)
    has("--alg=bgail --preset=bgail-2018", num_particles=5, use_svgd=True, **bgail)
    has("--alg=gail --preset=bgail-2018", num_particles=1, use_svgd=False, **bgail)
    has("--alg=gail --preset=bgail-2018 --env=CartPole-v1", max_iters=2001, timesteps_per_batch=200)
    has("--alg=gail --preset=baselines-gail", g_step=3, d_step=1, d_stepsize=3e-4, vf_batch_size=128, **common)
    has("--alg=gail --preset=ho-ermon-2016", max_iters=500, timesteps_per_batch=50000, data_subsample_freq=20, **common)
    has("--alg=trpo_mpi --env=Hopper-v2", total_timesteps=1e6, lam=0.98, normalize_env_obs=True, normalize_env_ret=True)
    has("--alg=trpo_mpi --env=Hopper-v2 --normalize_env_obs", normalize_env_obs=True, normalize_env_ret=False)


YAML = "alg: gail\nnum_timesteps: 1e4\nmax-kl: 3e-4\nseed: 010\nuse_svgd: true\nnum_hidden: [8, 4]\nclassifier_clip:\n"
JSON = dict(alg="gail", num_timesteps=1e4, max_kl=3e-4, seed=10, use_svgd=True, num_hidden=[8, 4], classifier_clip=None)


@pytest.mark.parametrize(
    "data",
    [
        YAML.encode(),
        ("# réglages\n\n" + YAML).replace("\n", "\r\n").encode("utf-8-sig"),
        ("# réglages\n" + YAML).encode("cp1252"),
        YAML.encode("utf-16"),
        json.dumps(JSON, indent="\t").encode("utf-8-sig"),
    ],
    ids=["yaml", "windows", "cp1252", "utf-16", "json"],
)
def test_a_config_file_sets_what_flags_set(data):
    Path("my settings").write_bytes(data)
    flags = (
        "--alg=gail --num_timesteps=1e4 --max_kl=3e-4 --seed=10 --use_svgd --num_hidden=[8,4] --classifier_clip=None"
    )
    assert settings_of("--config", "my settings") == {**settings_of(flags), "config": "my settings"}
    overridden = settings_of("--max_iters=3 --max_kl=1 --config", "my settings")
    assert (overridden["total_timesteps"], overridden["max_iters"], overridden["max_kl"]) == (0, 3, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alg: [", "not valid YAML"),
        ("- alg", "must map settings"),
        ("", "empty"),
        ("alg: gail\nseed: 1\nseed: 2", "'seed' is set twice"),
        ("alg: gail\nmax_k: 1", "Did you mean 'max_kl'"),
        ("a: &a [1]\nb: [*a, *a]", "alias"),
        ("alg: gail\nseed: !!python/object/apply:os.mkdir [marker]", "seed must be"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_config_file_is_explained(refused, text, cause):
    Path("config.yaml").write_text(text)
    assert cause in refused("--config=config.yaml")
    assert not Path("marker").exists()


def test_env_types():
    assert run.get_env_type("Hopper-v2") == ("mujoco", "Hopper-v2")
    assert run.get_env_type(SimpleNamespace(env="CartPole-v1")) == ("classic_control", "CartPole-v1")
    assert run.get_env_type(SimpleNamespace(env="Mine-v0", env_type="mujoco")) == ("mujoco", "Mine-v0")
    assert run.get_env_type("toy_envs:Follow-v0") == ("toy_envs", "toy_envs:Follow-v0")
    assert run.get_env_type("mujoco") == ("mujoco", "Hopper-v2")
    assert [run.get_env_type(env_id)[0] for env_id in ("Acrobot-v1", "Pusher-v2")] == ["classic_control", "mujoco"]
    with pytest.raises(AssertionError, match="Did you mean 'Hopper-v2'"):
        run.get_env_type("hoper-v2")
    assert [run.get_default_network(name) for name in ("atari", "retro", "mujoco", "mine")] == [
        "cnn",
        "cnn",
        "mlp",
        "mlp",
    ]


def test_defaults_are_the_originals():
    defaults = run.get_learn_function_defaults
    assert defaults("trpo_mpi", "mujoco") == dict(
        network=mlp(num_hidden=32, num_layers=2),
        timesteps_per_batch=1024,
        max_kl=0.01,
        cg_iters=10,
        cg_damping=0.1,
        gamma=0.99,
        lam=0.98,
        vf_iters=5,
        vf_stepsize=1e-3,
        normalize_observations=True,
    )
    assert defaults("gail", "mujoco") == defaults("bgail", "mujoco_gail") != defaults("bgail", "mujoco")
    assert defaults("bgail", "classic_control_gail")["observation_dependent_var"] is False
    assert defaults("trpo_mpi", "classic_control") == defaults("nonesuch", "mujoco") == {}
    for not_a_type in ("mlp", "annotations", "Any"):
        assert defaults("trpo_mpi", not_a_type) == {}


def test_a_fork_may_replace_get_alg_module(monkeypatch):
    module = SimpleNamespace(learn=lambda env, **kwargs: kwargs, mujoco=lambda: {"own": 1, "seed": 5})
    monkeypatch.setattr(run, "get_alg_module", lambda alg, submodule=None: module)
    args, unknown = run.common_arg_parser().parse_known_args(["--alg=mine", "--env=Hopper-v2", "--extra=2"])
    kwargs, _ = run.train(args, run.parse_cmdline_kwargs(unknown))
    assert kwargs == {"network": "mlp", "own": 1, "extra": 2, "seed": 0, "total_timesteps": 1000000}


def test_the_forks_parser_keeps_its_defaults():
    args = run.common_arg_parser().parse_args([])
    assert (args.env, args.alg, args.seed, args.num_timesteps, args.sil_update) == (
        "HalfCheetah-v2",
        "ppo2",
        0,
        1e6,
        10,
    )


def test_build_env_scales_as_baselines_or_as_the_forks():
    def scaled(env_id, *args, **kwargs):
        env = run.build_env(SimpleNamespace(env=env_id, seed=0, num_env=None), *args, **kwargs)
        return isinstance(env, VecNormalize) and (env.ob_rms is not None, env.ret_rms is not None)

    assert scaled("Hopper-v2") == (True, True)
    assert scaled("Hopper-v2", True) == (True, False)
    assert scaled("Hopper-v2", normalize_ob=False) == (False, False)
    assert scaled("Hopper-v2", normalize_ob=False, normalize_ret=True) == (False, True)
    assert scaled("CartPole-v1") is False

    frozen = run.build_env(SimpleNamespace(env="Hopper-v2"), is_eval=True)
    frozen.reset()
    frozen.step([0, 0, 0])
    assert frozen.ob_rms.count == frozen.ret_rms.count == 1e-4


@pytest.mark.parametrize("alg", ["trpo_mpi", "gail"])
@pytest.mark.slow
def test_train_uses_the_originals_defaults_and_no_preset(alg):
    args = run.common_arg_parser().parse_args([f"--alg={alg}", "--env=Hopper-v2", "--num_timesteps=300"])
    model, env = run.train(args, {"timesteps_per_batch": 200, "max_iters": 0})
    assert (model.iteration, model.settings.max_kl, model.settings.bootstrap_timeouts) == (2, 0.01, False)
    assert model.step(env.reset())[0].shape == (1, 3)
    assert (env.ob_rms is None) == (alg == "gail") == (model.rms is not None)


def test_learn_refuses_what_it_does_not_know():
    with pytest.raises(UserError, match="Did you mean 'vf_iters'"):
        trpo_mpi.learn(env=None, vf_iter=3)


def test_help_lists_a_learners_settings_without_tensorflow():
    code = "import sys, baselines_imit.run as r; r.main('--alg=bgail --help --all'.split())\n"
    code += "print('tensorflow' in sys.modules)"
    text = run_python("-c", code).stdout
    assert text.endswith("False\n")
    for flag in ("--num_particles=5", "--expert_trajs_path", "--data_subsample_freq=1", "--play", "ho-ermon-2016"):
        assert flag in text
