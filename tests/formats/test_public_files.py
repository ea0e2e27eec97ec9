"""Real files from public projects, which may not be copied here. They are read from ../shared/public, if it exists."""

import numpy as np
import pytest
from helpers import ROOT

from baselines_imit import load_demonstrations, load_policy

PUBLIC = ROOT.parent / "shared" / "public"
pytestmark = pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the public projects' files")


@pytest.mark.parametrize(
    ("name", "episodes", "mean"),
    [
        ("stable_baselines/expert_cartpole.npz", 100, 495.27),
        ("sail/StableAcrobot-v1.npz", 100, -74.85),
        ("sail/MountainCar-v0.npz", 100, -98.03),
        ("imitation/npz/cartpole_final.npz", 57, 473.05),
        ("imitation/pkl/old_format_rollout.pkl", 1, 458),
        ("imitation/pkl/pendulum_final_2019.pkl", 56, -966.52),
        ("imitation/pkl/CartPole-v1_PPO2_50.pkl", 7, 338.43),
        ("berkeley/rollouts_v4/expert_data_Hopper-v4.pkl", 2, 3717.51),
        ("a2c_ppo_acktr_gail/trajs_reacher.h5", 53, -3.92),
        ("a2c_ppo_acktr_gail/trajs_reacher.pt", 53, -4.14),
        ("a2c_ppo_acktr_gail/logs/hopper-0/0.monitor.csv", 4022, 799.79),
        ("drex/hopper_dataset.pkl", 4, 1078.69),
        ("gail_ppo/CartPole-v0_human.pkl", 10, 200),
    ],
)
def test_episodes_and_returns_are_the_documented_ones(inspect, name, episodes, mean):
    facts = inspect(PUBLIC / name)
    assert (facts["episodes"], facts["return_mean"]) == (episodes, pytest.approx(mean, abs=0.01))


@pytest.mark.parametrize("name", ["Hopper-v2.pkl", "Ant-v2.pkl"])
def test_the_courses_experts_repeat_their_recorded_actions(name):
    (episode,) = load_demonstrations(PUBLIC / "berkeley/rollouts_v2" / name)
    np.testing.assert_allclose(
        load_policy(PUBLIC / "berkeley/experts" / name).predict(episode.obs)[0], episode.acts, atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "env_id", "low", "high"),
    [
        ("berkeley/experts/Hopper-v2.pkl", "Hopper-v2", 3769, 3789),
        ("openai_imitation/log_Hopper-v0_3.h5", "Hopper-v2", 3500, 3700),
        ("zoo/a2c/CartPole-v1.pkl", "CartPole-v1", 500, 500),
        ("zoo/dqn/CartPole-v1.pkl", "CartPole-v1", 500, 500),
        *[(f"zoo/{name}/Pendulum-v0", "Pendulum-v0", -300, 0) for name in ("acktr", "ddpg", "sac", "trpo")],
    ],
)
@pytest.mark.slow
def test_experts_score_as_published(evaluate, name, env_id, low, high):
    assert low <= evaluate(PUBLIC / name, f"--env={env_id}", "--episodes=8")["return_mean"] <= high
