"""Models that stable-baselines 2 and 3 wrote themselves (foreign/write_stable_baselines*.py) act as they do there."""

import json
import pickle
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from foreign import probes
from helpers import CHECKPOINTS, FOREIGN, TESTS
from numpy.testing import assert_allclose

from baselines_imit import load_policy
from baselines_imit.formats import stable_baselines3
from baselines_imit.formats.description import to_model
from baselines_imit.formats.files import read_model
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.storage import containers
from baselines_imit.storage.statistics import NONE, moments

MODELS = FOREIGN / "models"
SECOND = "ppo2-cnn ppo2-cnn-lnlstm a2c-lstm ppo2-lstm-inside ppo2-narrow dqn dqn-single dqn-cnn sac td3 td3-cnn ddpg"
THIRD = "ppo-gsde a2c-gsde sac-gsde ars ars-linear qrdqn tqc trpo lstm ppo-cnn td3-cnn ppo-pixels ppo-dict imitation"


def expected(name):
    library, _, key = name.partition("-")
    with np.load(MODELS / f"{library}.npz") as file:
        return file[key]


def probe_for(policy):
    return probes.observations(getattr(policy.observation_space, "source", policy.observation_space))


def assert_acts_as_in_its_library(policy, name):
    obs, state, actions = probe_for(policy), None, []
    for step in range(probes.STEPS):
        action, state = policy.predict(probes.at_step(obs, step), state, mask=probes.episode_starts(step))
        actions.append(action)
    assert_allclose(actions, expected(name), atol=2e-5)
    if "dqn" in name and name.startswith("sb-"):  # a few choices could be right by chance
        inputs = policy.scalings[0](obs[0]) if policy.scalings else obs[0]
        shifts = policy.network(inputs) - expected(f"{name}-values")
        assert_allclose(shifts - shifts[:, :1], 0, atol=2e-5)
    else:
        assert np.ptp(expected(name), axis=(0, 1)).max() > 1e-2


@pytest.mark.parametrize("name", [*(f"sb-{it}" for it in SECOND.split()), *(f"sb3-{it}" for it in THIRD.split())])
def test_a_model_acts_as_in_its_library_also_once_converted(name):
    model = read_model(MODELS / f"{name}.gz")
    assert len(model.notes) == ("gsde" in name)
    assert_acts_as_in_its_library(model.policy(), name)
    model.write("converted")
    assert_acts_as_in_its_library(load_policy("converted"), name)


def test_a_model_file_of_version_2_opens_and_only_mixed_layers_need_that_version():
    assert_acts_as_in_its_library(load_policy(TESTS / "formats/version-2/model"), "sb3-lstm")
    for name, version in {"sb3-lstm": 2, "sb-sac": 1, "sb-dqn": 1}.items():
        read_model(MODELS / f"{name}.gz").write("converted")
        with zipfile.ZipFile("converted") as file:
            assert json.loads(file.read("contents.json"))["version"] == version


def plain_parts(name):
    """A model's settings, as far as they are plain values and spaces, and its weights."""
    model = read_model(MODELS / f"{name}.gz")
    with containers.opened(MODELS / f"{name}.gz", "a model") as contents:
        saved, weights = contents.tree
        settings = {key: value for key, value in saved.items() if isinstance(value, (int, float, np.number, str, list))}
        settings["policy_kwargs"] = {"net_arch": saved["policy_kwargs"].get("net_arch")}
    return dict(settings, observation_space=model.observation_space, action_space=model.action_space), weights


def policy_of(settings, weights, **kwargs):
    Path("model.pkl").write_bytes(pickle.dumps((settings, weights)))
    return load_policy("model.pkl", **kwargs)


@pytest.mark.parametrize("name", SECOND.split())
def test_weights_without_names_are_placed_by_structure(name):
    """As stable-baselines wrote them before 2.6. The layers are as wide as the actions, so no width tells the head."""
    settings, weights = plain_parts(f"sb-{name}")
    policy = policy_of(settings, list(weights.values()), activation="elu" if "inside" in name else None)
    assert_acts_as_in_its_library(policy, f"sb-{name}")


@pytest.mark.parametrize("is_named", [False, True])
def test_ddpg_applies_its_own_normalisation_or_is_refused_without_it(is_named):
    settings, weights = plain_parts("sb-ddpg")
    settings["normalize_observations"] = True
    with pytest.raises(UserError, match="statistics that version did not save"):
        policy_of(settings, weights if is_named else list(weights.values()))
    sums = {"runningsum": np.full(8, 10.0), "runningsumsq": np.full(8, 50.0), "count": np.float64(10)}  # 1 +/- 2
    weights.update({f"input/obs_rms/{name}:0": value for name, value in sums.items()})
    policy = policy_of(settings, weights if is_named else list(weights.values()))
    assert_allclose(policy.predict(1 + 2 * probe_for(policy)[0])[0], expected("sb-ddpg")[0], atol=2e-5)


def test_the_earliest_files_of_td3_and_ars_are_known():
    settings, weights = plain_parts("sb-td3")
    del settings["policy_delay"]
    assert_acts_as_in_its_library(policy_of(settings, weights), "sb-td3")
    with containers.opened(MODELS / "sb3-ars-linear.gz", "a model") as contents:
        settings, weights = contents.tree
        found = stable_baselines3.read(settings, {"action_net.weight": weights["action_net.0.weight"]})
    assert_acts_as_in_its_library(to_model(found, None).policy(), "sb3-ars-linear")


def test_a_policy_saved_without_its_learner_is_read():
    assert_acts_as_in_its_library(load_policy(MODELS / "sb3-tqc-policy.gz"), "sb3-tqc")


@pytest.mark.parametrize("name", ["sb3-ppo-gsde", "sb3-a2c-gsde", "sb3-sac-gsde"])
def test_gsde_samples_with_its_own_spread(name):
    policy = load_policy(MODELS / f"{name}.gz")
    logstd = policy.network(probe_for(policy)[-1])[:, 4:]
    assert_allclose(np.exp(logstd), expected(f"{name}-last-std"), rtol=1e-4)


def test_images_may_have_their_channels_first_as_in_stable_baselines3():
    model = read_model(MODELS / "sb3-ppo-cnn.gz")
    env = SimpleNamespace(observation_space=spaces.Box(0, 255, (3, 44, 52), np.uint8), action_space=model.action_space)
    policy = load_policy(model.fitted_to(env))
    obs = np.moveaxis(probe_for(policy)[0], -1, 1)
    assert_allclose(policy.predict(obs)[0], expected("sb3-ppo-cnn")[0], atol=2e-5)
    assert_allclose(policy.predict(obs[1])[0], expected("sb3-ppo-cnn")[0, 1], atol=2e-5)


def test_the_statistics_of_a_dict_observation_are_matched_by_key():
    policy = load_policy(MODELS / "sb3-goal.gz", stats=MODELS / "sb3-goal-statistics.gz")
    assert_allclose(policy.predict(probes.at_step(probe_for(policy), 0))[0], expected("sb3-goal"), atol=2e-5)


def test_the_bare_variables_of_stable_baselines_are_read_from_their_first_layer():
    folder = CHECKPOINTS / "sb_ppo2_Hopper-v2"
    with containers.opened(folder / "model.zip", "a model") as contents:
        Path("variables").write_bytes(pickle.dumps(contents.tree[1]))
    probe = np.load(folder / "probe.npz")
    assert_allclose(load_policy("variables", folder / "obs_rms.pkl").act(probe["obs"]), probe["action"], atol=1e-5)


def test_ddpg_clips_what_a_vec_normalize_gives_it():
    model = read_model(MODELS / "sb-ddpg.gz")
    statistics = {**NONE, "ob_rms": moments(np.zeros(8), np.full(8, 4.0), 9), "clipob": 50.0}
    policy = model.with_statistics(statistics, "the test").policy()
    assert_allclose(policy.predict(2 * probe_for(policy)[0])[0], expected("sb-ddpg")[0], atol=2e-5)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("crossq", "a CrossQ actor"),
        ("custom", r"custom features extractor \(Halving\)"),
        ("softsign", "its activation, softsign, is unknown"),
        ("state-dict", "stable-baselines3 policy without its settings"),
        ("module", "pickled PyTorch network"),
    ],
)
def test_a_sound_model_that_cannot_be_run_is_told_what_it_is(name, reason, refused):
    for command in ("inspect", "evaluate"):
        assert re.search(f"Cannot use the model .*{reason}", refused(command, MODELS / f"sb3-{name}.gz"))
