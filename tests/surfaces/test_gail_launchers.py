"""gail.run_mujoco, gail.behavior_clone and Mujoco_Dset."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import DEMONSTRATIONS, EXPERT, read_progress

from baselines_imit import load_demonstrations
from baselines_imit.gail import behavior_clone, run_mujoco
from baselines_imit.gail.dataset.mujoco_dset import Mujoco_Dset

TASK = "trpo_gail.transition_limitation_2.Hopper.g_step_2.d_step_1.policy_entcoeff_0.adversary_entcoeff_0.001.seed_0"


def launch(program, flags):
    program.main(program.argsparser(flags.split()))


def average_return(capsys):
    return float(re.search(r"Average length: \S+\nAverage return: (\S+)", capsys.readouterr().out)[1])


def settings_of(folder):
    return json.loads(Path(folder, "config.json").read_text())["settings"]


@pytest.mark.slow
def test_evaluation_reads_what_training_wrote(capsys, evaluate):
    flags = "--traj_limitation 2 --g_step 2 --policy_hidden_size 8 --max_kl 0.02"
    launch(run_mujoco, f"{flags} --num_timesteps 1024 --num_eval=0")
    model, settings = f"checkpoint/{TASK}/{TASK}", settings_of(f"log/{TASK}")
    assert [row["TimestepsSoFar"] for row in read_progress(f"log/{TASK}")] == [2048]  # the budget counts one batch
    assert (settings["max_kl"], settings["num_expert_trajs"], settings["preset"]) == (0.02, 2, "baselines-gail")
    assert "num_hidden=8" in settings["network"]

    expected = evaluate(model, "--episodes=10", "--clip_actions=False")["return_mean"]
    launch(run_mujoco, f"--task evaluate --load_model_path {model}")
    assert average_return(capsys) == pytest.approx(expected)
    Path(model).unlink()  # as while the run is going on
    launch(run_mujoco, f"{flags} --task evaluate")
    assert average_return(capsys) == pytest.approx(expected)
    launch(run_mujoco, f"{flags} --task sample --stochastic_policy")
    sampled = average_return(capsys)
    assert sampled != pytest.approx(expected)
    assert Mujoco_Dset(f"{TASK}.Hopper-v2.npz").avg_ret == pytest.approx(sampled)


@pytest.mark.slow
def test_pretraining_takes_its_length_in_minibatches():
    flags = "--env_id CartPole-v0 --pretrained --BC_max_iter 22 --traj_limitation 5 --g_step 1 --num_timesteps 1"
    launch(run_mujoco, f"{flags} --num_eval=0")
    (folder,) = Path("log").glob("trpo_gail.with_pretrained.*")
    assert settings_of(folder)["pretrained"]
    assert settings_of(folder)["bc_num_epochs"] == 5  # 22 * 128 pairs, of 700 that are trained on


@pytest.mark.slow
def test_behavior_clone_clones(capsys):
    launch(behavior_clone, "--env_id CartPole-v0 --BC_max_iter 600 --policy_hidden_size 32")
    assert average_return(capsys) > 150
    assert Path("checkpoint", *["BC.CartPole.traj_limitation_-1.seed_0"] * 2).is_file()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--task evaluate", "Cannot read a model"),
        ("--expert_path gone.npz", "gone.npz"),
        (f"--load_model_path {EXPERT}", "--init_path"),
        ("--num_timesteps 0.5", "whole number"),
        ("--g_stepp 1", "g_step"),
    ],
)
def test_mistakes_are_refused(capsys, flags, message):
    with pytest.raises(SystemExit, match="2"):
        launch(run_mujoco, flags)
    assert message in capsys.readouterr().err
    assert not Path("log").exists()


def test_mujoco_dset_serves_the_first_episodes():
    episodes = load_demonstrations(DEMONSTRATIONS)[:2]
    data = Mujoco_Dset(DEMONSTRATIONS, traj_limitation=2)
    assert (data.num_traj, data.num_transition) == (2, 2000)
    np.testing.assert_array_equal(data.obs, np.concatenate([it.obs[:1000] for it in episodes]))
    np.testing.assert_array_equal(data.get_next_batch(-1, "val")[1], episodes[1].acts[400:])

    one_pass = np.concatenate([np.hstack(data.get_next_batch(700, "train")) for _ in range(2)])
    in_order = np.hstack([data.obs, data.acs])[:1400]
    assert not np.array_equal(one_pass, in_order)
    np.testing.assert_array_equal(np.unique(one_pass, axis=0), np.unique(in_order, axis=0))

    data = Mujoco_Dset(DEMONSTRATIONS, traj_limitation=1, randomize=False)
    firsts = [data.get_next_batch(400)[0][0] for _ in range(3)]
    np.testing.assert_array_equal(firsts, data.obs[[0, 400, 0]])
