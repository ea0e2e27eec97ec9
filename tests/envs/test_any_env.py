"""Envs that are not built in: every generation of the API, every kind of space, and what may go wrong."""

import json
from pathlib import Path

import numpy as np
import pytest
import toy_envs
from helpers import needs, read_progress, run_python

from baselines_imit import envs, load_demonstrations, load_policy, run
from baselines_imit.commands.train import plan_from
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.demos import rollout
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, spaces

LUNAR_LANDER = "LunarLander-v2" if IS_OLD_GYM else "LunarLander-v3"
QUICK = ["--max_iters=2", "--timesteps_per_batch=128", "--num_eval=1", "--log_path=run"]


def test_an_env_with_the_new_api_is_adapted():
    venv = DummyVecEnv([toy_envs.NewApi])
    venv.seed(3)
    assert venv.reset()[0, 0] == np.float32(np.random.RandomState(3).uniform(-1, 1))
    _, _, dones, infos = [venv.step(np.zeros(1)) for _ in range(3)][-1]
    assert dones.tolist() == [True]
    assert infos[0]["TimeLimit.truncated"]
    assert infos[0]["terminal_observation"][0] == np.float32(np.random.RandomState(3).uniform(-1, 1, 4)[3])


@pytest.mark.parametrize(
    "source",
    [
        "toy_envs:Follow-v0",
        "toy_envs:NewApi",
        toy_envs.Follow,
        toy_envs.NewApi(),
        pytest.param("Pendulum-v1", marks=needs("gymnasium")),
        pytest.param("LunarLander-v2", marks=needs("Box2D")),  # gym's, on either stack
    ],
)
def test_any_env_gets_the_old_api_and_a_time_limit(source):
    env = envs.make(source, max_episode_steps=2)
    assert isinstance(env.observation_space, spaces.Box)
    starts = []
    for seed in (0, 0, 1):
        env.seed(seed)
        starts.append(env.reset().tolist())
    assert starts[0] == starts[1] != starts[2]
    (_, _, first, _), (_, _, second, info) = (env.step(env.action_space.sample()) for _ in range(2))
    assert (first, second, info["TimeLimit.truncated"]) == (False, True, True)


@pytest.mark.parametrize("env_id", ["MountainCar-v0", pytest.param("Pendulum-v1", marks=needs("gymnasium"))])
def test_a_time_limit_can_be_raised(env_id):
    env = envs.make(env_id, max_episode_steps=230)
    env.reset()
    idle = np.zeros(env.action_space.shape, env.action_space.dtype)[()]
    assert [env.step(idle)[2] for _ in range(230)] == [False] * 229 + [True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("observations", "actions"),
    [("Discrete", "MultiDiscrete"), ("MultiDiscrete", "MultiBinary"), ("MultiBinary", "Wide"), ("Dict", "Discrete")],
)
def test_every_kind_of_space_is_learned_recorded_and_imitated(evaluate, observations, actions):
    kwargs = dict(observations=observations, actions=actions, library="gym" if IS_OLD_GYM else "gymnasium")
    env = "--env=toy_envs:Match-v0"
    flags = [env, f"--env_kwargs={kwargs}", "--timesteps_per_batch=200", "--gamma=0", "--max_kl=0.05", "--num_eval=0"]
    expert = run.main(["--alg=trpo_mpi", *flags, "--max_iters=12", "--log_path=expert"])
    assert read_progress("expert")[0]["EpRewMean"] < 7
    assert evaluate("expert", env, "--episodes=5")["return_mean"] == 10

    raw = envs.make("toy_envs:Match-v0", **kwargs).reset()
    action, _ = load_policy("expert").predict(raw)
    assert action.shape == expert.agent.venv.action_space.shape
    if actions != "Wide":  # whose observations are scaled
        np.testing.assert_array_equal(expert.step(raw, stochastic=False)[0][0], action)

    run.main(["record", "expert", env, "--out=demos"])
    run.main(["--alg=gail", *flags, "--max_iters=25", "--expert_trajs_path=demos", "--log_path=pupil"])
    assert evaluate("pupil", env, "--episodes=5")["return_mean"] > 9


def test_a_learner_takes_a_plain_env_with_dict_observations():
    env = toy_envs.Match(observations="Dict")
    model = run.get_learn_function("trpo_mpi")(
        env=env,
        max_iters=1,
        timesteps_per_batch=20,
        eval_interval=1,
        eval_env=envs.make("toy_envs:Match-v0", observations="Dict"),
    )
    assert model.agent.venv.observation_space.shape == (6,)
    assert env.action_space.contains(model.predict(env.reset())[0])


@pytest.mark.parametrize("observation_dependent_var", [False, True])
def test_rescaled_actions_start_centred_and_agree_in_numpy(observation_dependent_var):
    learn = run.get_learn_function("trpo_mpi")
    model = learn(
        env=toy_envs.Match(actions="Wide"),
        rescale_actions=True,
        observation_dependent_var=observation_dependent_var,
        seed=0,
    )
    obs, policy = np.ones((4000, 2)), model.agent.actor()
    for actions in (model.step(obs)[0], policy.act(obs, policy.draw_noise(np.random.default_rng(0), (4000,)))):
        np.testing.assert_allclose((actions.mean(0) - [300, 0]) / [200, 1e-3], 0, atol=0.1)
        np.testing.assert_allclose(actions.std(0), [200, 1e-3], rtol=0.1)


def test_an_unknown_type_gets_settings_from_its_spaces():
    vectors, pixels, classic = (
        plan_from(["--alg=trpo_mpi", f"--env={it}"])
        for it in ("toy_envs:Follow-v0", "toy_envs:Pixels-v0", "Pendulum-v0")
    )
    assert (vectors.settings.max_kl, vectors.settings.rescale_actions, vectors.options.normalize_env_obs) == (
        0.01,
        True,
        True,
    )
    assert (pixels.settings.network.name, pixels.options.normalize_env_obs) == ("cnn_small", False)
    assert (classic.settings.max_kl, classic.settings.rescale_actions) == (0.001, False)  # as in baselines


def test_a_model_remembers_how_its_env_was_made(evaluate):
    Path("run.yaml").write_text("alg: trpo_mpi\nenv: Pendulum-v0\nenv_kwargs:\n  g: 2e0\nmax_episode_steps: 30\n")
    run.main(["--config=run.yaml", *QUICK])
    again = evaluate("run", "--episodes=1")
    assert again == json.loads(Path("run/evaluation.json").read_text())
    assert (again["env_kwargs"], again["length_mean"]) == ("{'g': 2.0, 'max_episode_steps': 30}", 30)
    assert evaluate("run", "--episodes=1", '--env_kwargs={"g": 10}')["returns"] != again["returns"]
    assert evaluate("run", "--episodes=1", "--max_episode_steps=None")["length_mean"] == 200
    assert plan_from(["--alg=trpo_mpi", "--init_path=run"]).options.env_kwargs == {"g": 2.0}
    assert plan_from(["--config=run/config.json"]).options.env_kwargs == {"g": 2.0}


@pytest.mark.slow
def test_an_env_with_no_reward_serves_for_imitation_only(refused):
    env = "--env=toy_envs:Unpaid-v0"
    assert "no reward" in refused("--alg=trpo_mpi", env, *QUICK)
    run.main(["--alg=trpo_mpi", "--env=toy_envs:Follow-v0", *QUICK])
    run.main(["record", "run", env, "--out=demos"])
    assert load_demonstrations("demos")[0].rews is None
    assert run.main(["--alg=gail", env, "--expert_trajs_path=demos", *QUICK]).num_timesteps == 256


@pytest.mark.parametrize(
    "env_id",
    [
        pytest.param("Hopper-v4", marks=needs("gymnasium")),
        pytest.param("Hopper-v5", marks=needs("gymnasium")),
        pytest.param(LUNAR_LANDER, marks=needs("Box2D")),
        pytest.param(LUNAR_LANDER.replace("-", "Continuous-"), marks=needs("Box2D")),
        "Taxi-v3" if IS_OLD_GYM else "FrozenLake-v1",
    ],
)
@pytest.mark.slow
def test_the_libraries_envs_train(evaluate, env_id):
    run.main(["--alg=trpo_mpi", f"--env={env_id}", *QUICK])
    assert all(row["meankl"] > 0 or env_id.startswith("Frozen") for row in read_progress("run"))
    assert evaluate("run", "--episodes=1") == json.loads(Path("run/evaluation.json").read_text())


@pytest.mark.parametrize(
    ("module", "env_id", "extra"), [("Box2D", LUNAR_LANDER, "box2d"), ("ale_py", "PongNoFrameskip-v4", "atari")]
)
def test_a_missing_extra_is_named_with_its_command(module, env_id, extra):
    code = f"import sys; sys.modules['{module}'] = None; import baselines_imit.run as r; r.main(sys.argv)"
    result = run_python("-c", code, "--alg=trpo_mpi", f"--env={env_id}", status=2)
    assert f"pip install '.[{extra}]'" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(("name", "words"), [("GoesNan", "NaN"), ("Misshapen", r"shape is \(2,\)")])
def test_a_bad_observation_names_the_env_and_the_step(name, words):
    with pytest.raises(TrainingError, match=f"toy_envs:{name}-v0.*{words}.*at step 70"):
        run.get_learn_function("trpo_mpi")(env=envs.make(f"toy_envs:{name}-v0", max_episode_steps=99), max_iters=1)


def test_an_episode_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(rollout, "MAX_STEPS", 50)
    policy = run.get_learn_function("trpo_mpi")(env=toy_envs.Follow()).agent.actor()
    with pytest.raises(UserError, match="max_episode_steps"):
        rollout.evaluate(policy, envs.make("toy_envs:Follow"), 1)
