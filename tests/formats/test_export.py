"""Exported policies, run by ONNX Runtime and by TensorFlow's own loader, act as `predict` does."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from foreign import probes
from helpers import CHECKPOINTS, EXPERT, FOREIGN, needs
from made_models import model_of_network
from numpy.testing import assert_allclose

from baselines_imit import load_policy, run
from baselines_imit.common.layers import fc
from baselines_imit.common.models import mapping, register
from baselines_imit.formats import export
from baselines_imit.formats.files import read_model
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.policy import Scaling
from baselines_imit.runtime.tf import tf

MODELS = FOREIGN / "models"
FORMATS = [pytest.param("onnx", marks=needs("tf2onnx")), "savedmodel"]
WRITERS = {"onnx": export.write_onnx, "savedmodel": export.write_saved_model}


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")


def run_exported(kind, path, obs):
    inputs = {f"obs_{key}": part for key, part in obs.items()} if isinstance(obs, dict) else {"obs": obs}
    inputs = {name: it.astype(np.int64 if it.dtype.kind == "i" else np.float32) for name, it in inputs.items()}
    if kind == "onnx":
        import onnxruntime

        return onnxruntime.InferenceSession(str(path)).run(["actions"], inputs)[0]
    with tf.Session(graph=tf.Graph()) as session:
        signature = tf.saved_model.load(session, ["serve"], str(path)).signature_def["serving_default"]
        feed = {signature.inputs[name].name: value for name, value in inputs.items()}
        return session.run(signature.outputs["actions"].name, feed)


def assert_exports(kind, model, obs=None):
    WRITERS[kind](model, Path("exported"))
    if obs is None:
        obs = probes.at_step(
            probes.observations(getattr(model.observation_space, "source", model.observation_space)), 0
        )
    wanted, found = load_policy(model).predict(obs)[0], run_exported(kind, "exported", obs)
    assert found.shape == wanted.shape
    assert_allclose(found, wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_command_exports_with_normalisation_and_clipping(kind, refused):
    run.main(["convert", str(EXPERT), "out", "--to", kind])
    obs = np.load(CHECKPOINTS / "sb_ppo2_Hopper-v2/probe.npz")["obs"].astype(np.float32)
    policy = load_policy(EXPERT)
    assert np.abs(policy.act(obs)).max() > 1
    assert_allclose(run_exported(kind, "out", obs), policy.predict(obs)[0], rtol=0, atol=1e-5)

    assert "add --overwrite" in refused("convert", EXPERT, "out", "--to", kind)
    run.main(["convert", str(MODELS / "sb3-ars.gz"), "out", "--to", kind, "--overwrite"])
    assert run_exported(kind, "out", obs[:, :4]).shape == (len(obs), 4)
    assert ("an ONNX model" if kind == "onnx" else "a TensorFlow SavedModel") in refused("evaluate", "out")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ["sb-sac", "sb-dqn", "sb3-sac-gsde", "sb3-ppo-dict", "sb3-td3-cnn"])
def test_other_projects_models_export(kind, name):
    assert_exports(kind, read_model(MODELS / f"{name}.gz"))


@pytest.mark.slow
@needs("tf2onnx")
@pytest.mark.parametrize("name", ["sb-ddpg", "sb3-ppo-gsde", "sb3-tqc", "sb3-trpo", "sb3-qrdqn", "sb3-ppo-pixels"])
def test_more_heads_and_activations_export(name):
    assert_exports("onnx", read_model(MODELS / f"{name}.gz"))


@needs("tf2onnx")
@pytest.mark.parametrize("actions", [spaces.MultiDiscrete([3, 1]), spaces.MultiBinary(4)], ids=str)
def test_every_kind_of_action_exports(actions):
    assert_exports("onnx", dataclasses.replace(read_model(MODELS / "sb3-qrdqn.gz"), action_space=actions))


@needs("tf2onnx")
def test_an_observation_that_barely_varies_loses_no_precision():
    scaling = Scaling(np.full(4, 100.000003), np.full(4, 1e-3), 5.0)
    obs = np.float32(100 + 1e-3 * np.random.RandomState(0).normal(size=(9, 4)))
    assert_exports("onnx", dataclasses.replace(read_model(MODELS / "sb3-trpo.gz"), scalings=[scaling]), obs)


@pytest.mark.parametrize("kind", FORMATS)
def test_networks_that_only_tensorflow_runs_export(kind, monkeypatch):
    monkeypatch.setitem(mapping, "sines", None)
    register("sines")(lambda: lambda x: tf.sin(fc(x, "first", 5)))
    assert_exports(kind, model_of_network("sines()", (3,))[0])


@pytest.mark.slow
@needs("tf2onnx")
@pytest.mark.parametrize("network", ["cnn_small()", "impala_cnn(depths=[2, 3])"])
def test_convolutional_networks_export_from_either_form(network):
    model, variables = model_of_network(network, (23, 30, 2))
    assert_exports("onnx", model)
    assert_exports("onnx", read_model(variables).fitted_to(model))


@pytest.mark.slow
def test_our_own_recurrent_policy_is_refused():
    with pytest.raises(UserError, match="is recurrent"):
        export.write_saved_model(model_of_network("lstm(nlstm=2)", (3,))[0], Path("out"))


@pytest.mark.slow
@needs("tf2onnx")
def test_an_operation_that_onnx_lacks_is_named(monkeypatch):
    monkeypatch.setitem(mapping, "special", None)
    register("special")(lambda: lambda x: tf.math.digamma(fc(x, "first", 5)))
    with pytest.raises(UserError, match="uses Digamma, which ONNX lacks"):
        export.write_onnx(model_of_network("special()", (3,))[0], Path("out"))


def test_what_cannot_be_exported_is_refused_and_nothing_is_lost(refused):
    assert "is recurrent" in refused("convert", MODELS / "sb3-lstm.gz", "out", "--to=savedmodel")
    assert "takes a model" in refused("convert", FOREIGN / "steps-zip.pt", "out", "--to=onnx")
    assert list(Path().glob("*out*")) == []
    Path("mine").mkdir()
    Path("mine/notes").touch()
    assert "is not a SavedModel" in refused("convert", EXPERT, "mine", "--to=savedmodel", "--overwrite")
