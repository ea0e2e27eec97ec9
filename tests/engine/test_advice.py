"""No silent no-ops and no false successes."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, ROOT

from baselines_imit import Trajectory, envs, load_demonstrations, logger, run
from baselines_imit.commands.train import plan_from
from baselines_imit.demos import save_demonstrations
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine import advice
from baselines_imit.envs.seeding import Box
from baselines_imit.ppo2 import ppo2


@pytest.fixture
def warned(monkeypatch):
    texts = []
    monkeypatch.setattr(logger, "warn", texts.append)
    return texts


def without_effect(command):
    plan = plan_from(command.split())
    action_space = envs.make(plan.options.env).action_space
    reasons = {**plan.settings.without_effect(action_space), **plan.options.without_effect(plan.settings)}
    return {name: reasons[name] for name in plan.changed if name in reasons}


@pytest.mark.parametrize(
    ("command", "names"),
    [
        (
            "--alg=trpo_mpi --lr=0.5 --bc_lr=1 --sil_alpha=1 --num_expert_trajs=2",
            "sil_lr bc_lr sil_alpha num_expert_trajs",
        ),
        ("--alg=trpo_mpi --lr=0.5 --sil_update=1 --pretrained --bc_lr=1 --num_expert_trajs=2", ""),
        ("--alg=ppo2 --lr=0.5 --transfer_weights --pretrain_warmup=3", "transfer_weights pretrain_warmup"),
        ("--alg=ppo2 --env=CartPole-v1 --init_std=2 --save_video_length=5", "init_std save_video_length"),
        ("--alg=gail --reward_scale=2 --use_svgd --bc_noise=1 --d_stepsize=1", "reward_scale use_svgd bc_noise"),
        ("--alg=gail --generator=ppo2 --lr=0.5 --num_particles=2 --use_svgd", ""),
        ("--alg=airl --shaped=False --potential_network=mlp", "potential_network"),
        ("--alg=copos --TRPO --beta=0.1 --store_ckpt --keep_last=2", "beta keep_last"),
        ("--alg=bc --num_env=4 --bc_lr=1 --max_iters=3 --bc_num_epochs=5", "num_env bc_num_epochs"),
        ("--alg=bco --bco_alpha=0 --bco_alpha_size=50", "bco_alpha_size"),
    ],
)
def test_settings_that_nothing_reads_are_found(command, names):
    assert set(without_effect(f"--env=Hopper-v2 {command}")) == set(names.split())


def test_the_learning_rates_that_do_apply_are_named():
    reason = without_effect("--alg=gail --lr=0.5")["sil_lr"]
    assert all(name in reason for name in ("max_kl", "vf_stepsize", "d_stepsize"))


def test_learn_tells_of_a_setting_without_effect_and_of_a_budget_below_one_batch(warned):
    model = ppo2.learn(env=envs.make("CartPole-v1"), total_timesteps=100, sil_alpha=0.1, sil_beta=0.1)
    assert model.iteration == 0
    setting, budget = warned
    assert setting.startswith("Warning: sil_alpha has no effect")
    assert "nothing is trained" in budget


def test_a_command_refuses_a_budget_below_one_batch(refused):
    assert "nothing would be trained" in refused("--alg=ppo2", "--env=Hopper-v2", "--num_env=8", "--num_timesteps=1e4")
    assert not Path("log").exists()


def test_a_recurrent_network_is_refused_for_its_real_reason(refused):
    message = refused("--alg=gail", "--generator=ppo2", "--network=lstm", "--value_network=shared")
    assert "learning from demonstrations needs a feed-forward" in message
    assert "pretrained" not in message


@pytest.mark.parametrize(
    ("sign", "expert_length", "episodes", "words"),
    [
        (1, 20, [(22, 22), (24, 24), (150, 150), (160, 160)], "lasting longer"),  # only later in the run
        (-1, 500, [(22, 22)], "ending sooner"),
        (1, 500, [(22, 22), (490, 490)], "survival bonus"),  # CartPole
        (-1, 100, [(-200, 200), (-105, 105)], "survival penalty"),  # MountainCar
        (1, 1000, [(15, 20), (3400, 990)], None),  # Hopper, which has to move too
        (1, 1000, [(-300, 1000), (4000, 1000)], None),  # HalfCheetah
        (0, 20, [(22, 22), (490, 490)], None),
    ],
)
def test_what_the_sign_of_the_reward_alone_would_give_is_told_once(warned, sign, expert_length, episodes, words):
    expert = Trajectory(np.zeros((expert_length + 1, 1)), np.zeros(expert_length))
    watch = advice.SurvivalWatch(sign, Demonstrations([expert]))
    for means in episodes:
        watch.note(*means)
    watch.conclude(*episodes[-1])
    assert [words in text for text in warned] == ([True] if words else [])


@pytest.mark.slow
def test_warnings_name_a_remedy_and_stop_nothing(warned, monkeypatch):
    def warnings_of(flags):
        warned.clear()
        run.main(["--alg=gail", "--num_eval=0", "--max_iters=1", "--timesteps_per_batch=400", *flags.split()])
        return warned

    assert warnings_of("--env=MountainCar-v0") == []
    batch, sign = warnings_of("--env=MountainCar-v0 --reward_form=positive --data_subsample_freq=50")
    assert "--reward_form=negative" in sign
    assert "a batch of 100 is larger than" in batch
    (forces,) = warnings_of("--env=Ant-v2 --env_kwargs={'contact_forces':True}")
    assert "constant in the demonstrations" in forces

    monkeypatch.setattr(advice, "SATURATED_ROUNDS", 3)
    far = [Trajectory(it.obs + 50, it.acts) for it in load_demonstrations(CARTPOLE_DEMONSTRATIONS)]
    save_demonstrations("far", far)
    no_bonus = "--reward_form=logit"  # or episodes that grow longer by chance bring a warning of their own
    ranges, saturated = warnings_of(f"--env=CartPole-v1 --expert_trajs_path=far --max_iters=9 --max_kl=1e-4 {no_bonus}")
    assert "another range" in ranges
    assert "Raise gradient_penalty" in saturated


@pytest.mark.parametrize("rare_in", ["demonstrations", "env"])
@pytest.mark.parametrize(("touching", "warnings"), [(2, 0), (20, 1)])
def test_a_force_that_is_rarely_felt_is_no_sign_of_other_physics(warned, rare_in, touching, warnings):
    never, sometimes = np.zeros((100, 1)), (np.arange(100) < touching)[:, None] * 1.0
    demonstrated, seen = (sometimes, never) if rare_in == "demonstrations" else (never, sometimes)
    demonstrations = Demonstrations([Trajectory(demonstrated, np.zeros(99))] * 2)
    advice.check_observations(demonstrations, Box(-9, 9, (1,)), seen)
    assert len(warned) == warnings


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "warnings"), [("--seed=0", 1), ("--compact", 1), ("--seed=1000", 0)])
def test_an_evaluation_on_the_demonstrated_starts_is_pointed_out(warned, flag, warnings):
    run.main(["record", str(ROOT / "data" / "Reacher-v2" / "expert"), "--episodes=4", "--out=demos", flag])
    run.main(["--alg=bc", "--env=Reacher-v2", "--expert_trajs_path=demos", "--max_iters=1", "--num_eval=2"])
    assert sum("start where the demonstrations do" in text for text in warned) == warnings


def test_a_task_with_one_start_has_no_other_to_evaluate_on(warned):
    advice.check_starts(Demonstrations([Trajectory(np.ones((2, 1)), np.zeros(1))]), np.ones(1), np.ones(1))
    assert warned == []
