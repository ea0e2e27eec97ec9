"""A user's own settings, discriminators, rewards, networks, generators and learners."""

import json
import re
import sys
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, List, Optional, Union

import numpy as np
import pytest

from baselines_imit import envs, load_policy, load_reward, run
from baselines_imit.adversarial import DiscrimNetGAIL
from baselines_imit.algorithms.gail import Discriminator, Gail
from baselines_imit.commands.train import help_text, plan_from
from baselines_imit.common.networks import make_network
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.discriminator import base
from baselines_imit.engine.on_policy import OnPolicySettings
from baselines_imit.engine.settings import Schedule, setting
from baselines_imit.gail import gail
from baselines_imit.runtime import imports
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.settings import Settings

LAB = """
import numpy as np
from os import system
from baselines_imit.a2c.utils import fc
from baselines_imit.runtime.tf import tf

def residual(width=8):
    return lambda x: tf.tanh(fc(x, "in", width))

def plain(x, width=4):
    return tf.tanh(fc(x, "in", width))

def squashed(logits):
    return np.tanh(logits)
"""


@pytest.fixture
def lab(monkeypatch):
    """The module `my_lab`, in the working folder and not on the path."""
    Path("my_lab.py").write_text(LAB)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(imports, "_named_by_user", set())
    yield
    sys.modules.pop("my_lab", None)


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (int, "3", 3),
        (bool, "False", False),
        (Optional[float], "1e-3", 0.001),
        (Optional[float], "None", None),
        ("Optional[float]", "2", 2.0),
        ("typing.Union[None, int]", "2", 2),
        ("None | int", "2", 2),
        (Union[int, float], "0.5", 0.5),
        (Schedule, "0.5", 0.5),
        (Union[float, Callable[[float], float], None], "2", 2.0),
        (List[int], "[1, 2]", [1, 2]),
        (typing.Dict[str, int], "{'a': 1}", {"a": 1}),
        (object, "anything", "anything"),
    ],
)
def test_any_annotation_converts_checks_and_explains(annotation, text, value):
    own = dataclass(type("Own", (Settings,), {"__annotations__": {"k": annotation}, "k": setting(1, "K.", at_least=0)}))
    assert (own(k=text).k, type(own(k=text).k)) == (value, type(value))
    assert "--k=1" in own.help({})
    if isinstance(value, (int, float)):
        with pytest.raises(UserError, match="k must be"):
            own(k="-3")


def test_mistakes_in_a_class_of_settings_are_explained():
    class Undecorated(Discriminator):
        class Settings(Discriminator.Settings):
            margin: float = setting(1.0, "A margin.")

    class Clashing(Discriminator):
        @dataclass
        class Settings(Discriminator.Settings):
            gamma: float = setting(2.0, "The exponent of a focal loss.")

    for discriminator, words in ((Undecorated, "Put @dataclass"), (Clashing, "both declare 'gamma'")):
        with pytest.raises(UserError, match=words):
            type("Own", (Gail,), {"discriminator_class": discriminator}).settings_class({})
    with pytest.raises(UserError, match="batch_size"):
        OnPolicySettings().with_inputs(envs.make("CartPole-v1"))


@pytest.mark.parametrize(
    ("generator", "has", "lacks"), [("trpo_mpi", "max_kl", "nsteps"), ("ppo2", "nsteps", "max_kl")]
)
def test_an_added_setting_goes_with_any_generator(generator, has, lacks):
    @dataclass
    class Released(gail.Settings):
        margin: float = setting(1.0, "A margin.")

    class Own(Gail):
        @dataclass
        class Settings(Gail.Settings):
            margin: float = setting(1.0, "A margin.")

    for make in (Released.from_kwargs, Own.settings_from):
        settings = make({"generator": generator, "margin": "2"})
        assert (settings.margin, has in settings.as_dict(), lacks in settings.as_dict()) == (2, True, False)


def test_a_subclasss_reward_is_saved_as_its_own_and_never_as_the_stock_one(monkeypatch):
    class Generous(DiscrimNetGAIL):
        def reward(self, pairs):
            return super().reward(pairs) + 100

    box, obs = spaces.Box(-1, 1, (2,), np.float32), np.random.default_rng(0).uniform(size=(3, 2))
    discriminator = Generous(box, box)
    discriminator.save("reward")
    expected = discriminator.reward(Pairs(obs, obs, np.zeros(3)))
    np.testing.assert_array_equal(load_reward("DiscrimNet", "reward")(obs, obs, obs, np.zeros(3, bool)), expected)

    monkeypatch.delitem(base.KINDS, Generous.kind)
    with pytest.raises(UserError, match=r"Generous.*--modules"):
        load_reward("DiscrimNet", "reward")


def test_only_a_module_that_the_user_named_is_searched_and_only_for_its_own_functions(lab):
    with pytest.raises(UserError, match="--modules=my_lab"):
        make_network("my_lab:residual")
    assert "my_lab" not in sys.modules
    assert (
        str(plan_from(["--alg=gail", "--network=my_lab:plain", "--width=3"]).settings.network)
        == "my_lab:plain(width=3)"
    )
    for reference in ("my_lab:system(command='touch marker')", "os:system(command='touch marker')"):
        with pytest.raises(UserError):
            make_network(reference)
    assert not Path("marker").exists()


def test_what_is_named_must_be_of_the_right_kind(lab, refused):
    assert "is not a learner" in refused("--alg=my_lab:plain")
    assert "subclass of Discriminator" in refused("--alg=gail", "--discriminator=my_lab:plain")
    assert "Did you mean 'squashed'" in refused("--alg=gail", "--reward_form=my_lab:squashd")
    assert "Cannot import the module my_lag" in refused("--alg=my_lag:Own")


@pytest.mark.slow
def test_own_parts_train_resume_and_load_once_their_module_is_named(lab, refused, evaluate):
    parts = "--network=my_lab:residual(width=4) --classifier_network=my_lab:plain --reward_form=my_lab:squashed"
    parts += " --generator=examples.vpg:Vpg --nsteps=32"
    model = run.main(["--alg=gail", *parts.split(), "--max_iters=1", "--num_eval=0", "--log_path=run"])
    obs, acts = np.ones((2, 11)), np.zeros((2, 3))
    pairs = Pairs(obs, acts, np.zeros(2))
    reward = model.discriminator.reward(pairs)
    np.testing.assert_allclose(reward, np.tanh(model.discriminator.scores(pairs)[:, 0]), rtol=1e-6)
    np.testing.assert_array_equal(load_reward("DiscrimNet", "run")(obs, acts, obs, np.zeros(2, bool)), reward)
    np.testing.assert_allclose(load_policy("run").predict(obs)[0], model.predict(obs)[0], atol=1e-6)
    assert run.main(["--resume", "--log_path=run", "--max_iters=2"]).iteration == 2

    imports._named_by_user.clear()
    assert "--modules=my_lab" in refused("evaluate", "run")
    assert "--modules=my_lab" in refused("--alg=ppo2", "--env=Hopper-v2", "--reward_path=run")
    assert evaluate("run", "--modules=my_lab", "--episodes=1")["episodes"] == 1


def test_a_discriminator_brings_its_flags_to_the_short_help():
    text = help_text(["--alg=gail", "--discriminator=examples.lsgail:LeastSquares", "--target=2", "--help"])
    assert "LeastSquares.Settings:\n  --target=2.0" in text
    assert 20 <= len(re.findall(r"^  --", text, re.MULTILINE)) <= 27
    assert "--cg_iters" not in text
    assert "Trust region:" in text


def test_the_first_screen_is_short_and_the_config_says_where_values_came_from(capsys):
    Path("config.yaml").write_text("lam: 0.5\nnoptepochs: 1\ngamma: 0.99\n")
    flags = "--alg=ppo2 --env=Hopper-v2 --config=config.yaml --lam=0.6 --nsteps=32 --num_hidden=4 --max_iters=1"
    run.main([*flags.split(), "--num_eval=0", "--log_path=run"])
    screen = capsys.readouterr().out.partition("-----")[0]
    assert len(screen.splitlines()) <= 10
    changed = set(re.findall(r"(\w+)=", screen)) - {"num_hidden"}
    assert changed == {"config", "lam", "max_iters", "network", "noptepochs", "nsteps", "num_eval"}
    sources = json.loads(Path("run/config.json").read_text())["sources"]
    expected = dict(lam="flag", network="flag", noptepochs="config", lr="preset", vf_coef="default", env_type="env")
    assert {name: sources[name] for name in expected} == expected
