"""How the contract suite runs each learner. A new learner adds a row to TABLE."""

from dataclasses import dataclass

import pytest

from baselines_imit import registry


@dataclass
class Row:
    small: dict  # settings that keep it small but use all of its state; two envs take 120 steps in an iteration
    batch: str = "timesteps_per_batch"  # the settings that give the steps of an iteration
    learning: str = "--max_iters=40 --gamma=0.5 --max_kl=0.03"  # flags that learn Follow, in batches of 256
    discrete: str = "--max_iters=25 --max_kl=0.02"  # flags that learn discrete actions, in batches of 512
    metrics: str = "EpThisIter EpisodesSoFar TimeElapsed ev_tdlam_before entloss entropy meankl optimgain surrgain"
    files: tuple = ()  # saved beside each model
    hopper: str = "Hopper-v2"  # or what stands in for it, with 11 numbers in an observation
    fast: bool = False  # whether `make test` runs it, as one of its family; `make test-slow` runs the others


TRUST_REGION = dict(timesteps_per_batch=120, max_kl="lambda f: 0.01 * f", vf_batch_size=32)
ADVERSARIAL = dict(TRUST_REGION, whole_episodes=False, classifier_network="mlp(num_hidden=8)", gradient_penalty=0.1)
SIL = dict(sil_update=2, sil_buffer_size=150)
CLONING = dict(bc_batch_size=60, bc_noise=0.1, data_subsample_freq=20)
# The ring wraps in the second iteration, before the state is saved.
REPLAY = dict(
    timesteps_per_batch=120, train_freq=60, gradient_steps=5, batch_size=16, buffer_size=170, learning_starts=0
)
REPLAY_LEARNING = "--max_iters=3 --gamma=0.5 --learning_starts=100"
REPLAY_DISCRETE = "--max_iters=8 --gradient_steps=25 --learning_starts=500"
REPLAY_METRICS = "EpThisIter EpisodesSoFar TimeElapsed actor_loss critic_loss n_updates q_mean"
MATCHING = "--max_iters=15 --gamma=0.1 --max_kl=0.03"

TABLE = {
    "trpo_mpi": Row(TRUST_REGION),
    "trpo_gae": Row(TRUST_REGION),
    "ppo2": Row(
        dict(SIL, nsteps=60, lr="lambda f: 1e-3 * f"),
        batch="nsteps",
        learning="--max_iters=40 --gamma=0.5 --lr=3e-3 --nminibatches=4",
        discrete="--max_iters=25 --lr=1e-3",
        metrics="fps loss/approxkl loss/clipfrac loss/policy_entropy loss/policy_loss loss/value_loss misc/nupdates "
        "misc/explained_variance misc/serial_timesteps misc/time_elapsed",
        fast=True,
    ),
    "copos": Row(dict(TRUST_REGION, **SIL, beta=0.01), metrics=Row.metrics.replace("entropy", "Entropy")),
    "gail": Row(ADVERSARIAL, discrete=MATCHING, files=("reward",), fast=True),
    "bgail": Row(dict(ADVERSARIAL, num_particles=2), discrete=MATCHING, files=("reward",)),
    "airl": Row(
        dict(ADVERSARIAL, gen_replay_buffer_capacity=150, absorbing_states=True),
        learning="--max_iters=40 --gamma=0.5",
        discrete=MATCHING,
        files=("reward",),
    ),
    "bc": Row(CLONING, batch="", learning="--bc_num_epochs=40", discrete="--max_iters=30", fast=True),
    "bco": Row(
        dict(CLONING, bco_expl_steps=120, bco_alpha_size=120, bco_keep_steps=True, bc_num_epochs=2),
        batch="bco_expl_steps bco_alpha_size",
        learning="--bco_alpha=0",
        discrete="--max_iters=1",
        metrics="EpThisIter EpisodesSoFar TimeElapsed bc_loss inv_loss inv_holdout_error",
        files=("inverse-model",),
    ),
    "sac": Row(
        dict(REPLAY, actor_lr="lambda f: 1e-3 * f"),
        learning=REPLAY_LEARNING,
        discrete=REPLAY_DISCRETE,
        metrics=f"{REPLAY_METRICS} entropy ent_coef ent_coef_loss",
        fast=True,
    ),
    "td3": Row(REPLAY, learning=REPLAY_LEARNING, discrete="", metrics=REPLAY_METRICS),
    "ddpg": Row(
        dict(REPLAY, noise_type="adaptive-param_0.2,ou_0.1", normalize_returns=True, popart=True),
        # An actor that is as quick as its critic can run into a bound, where its tanh has no gradient.
        learning="--max_iters=12 --gamma=0.5 --actor_lr=3e-4 --critic_lr=3e-3 --critic_l2_reg=0",
        discrete="",
        metrics="obs_rms_mean obs_rms_std param_noise_stddev reference_Q_mean reference_actor_Q_std "
        "reference_action_mean reference_perturbed_action_std rollout/Q_mean rollout/actions_std rollout/episode_steps "
        "rollout/episodes rollout/return rollout/return_history rollout/return_history_std total/duration total/epochs "
        "total/steps total/steps_per_second train/loss_actor train/loss_critic train/param_noise_distance",
    ),
    "dac": Row(
        dict(REPLAY, classifier_network="mlp(num_hidden=8)", d_step=2, d_batch_size=20, absorbing_steps=2),
        learning="--max_iters=10 --gamma=0.5 --learning_starts=100",
        discrete="--max_iters=4 --gamma=0.1 --learning_starts=100 --gradient_penalty=0.1",
        metrics=f"{REPLAY_METRICS} disc_loss disc_reward expert_acc generator_acc",
        files=("reward",),
    ),
    "sqil": Row(REPLAY, learning=REPLAY_LEARNING, discrete="--max_iters=3 --gamma=0.1", metrics=REPLAY_METRICS),
    "dagger": Row(
        dict(timesteps_per_batch=120, beta_rounds=3, bc_batch_size=60, bc_noise=0.1, bc_weight_decay=0.1),
        learning="--max_iters=3 --expert_trajs_path=None --expert_policy=expert",
        discrete="--max_iters=2",
        metrics="EpThisIter EpisodesSoFar TimeElapsed bc_loss beta dataset_size",
    ),
    "gaifo": Row(ADVERSARIAL, discrete="", files=("reward",)),
    "a2c": Row(
        dict(nsteps=60, lr="lambda f: 1e-3 * f"),
        batch="nsteps",
        learning="--max_iters=150 --gamma=0.5 --lr=1e-2",
        discrete="--max_iters=60 --preset=tuned --alpha=0.5 --epsilon=1e-8 --lrschedule=constant",
        metrics="explained_variance fps nupdates policy_entropy total_timesteps value_loss",
    ),
    "ppo1": Row(
        dict(timesteps_per_actorbatch=120, optim_epochs=2, schedule="linear", anneal_clip=True),
        learning="--max_iters=40 --gamma=0.5 --optim_stepsize=5e-3 --optim_epochs=4",
        discrete="--max_iters=12 --optim_stepsize=1e-3",
        metrics="EpThisIter EpisodesSoFar TimeElapsed ev_tdlam_before loss_ent loss_kl loss_pol_entpen loss_pol_surr "
        "loss_vf_loss",
    ),
    "deepq": Row(
        dict(REPLAY, hiddens=[8], prioritized_replay=True, param_noise=True, callback_each_step=False),
        learning="",
        discrete="--max_iters=16 --learning_starts=500",
        metrics="EpThisIter EpisodesSoFar TimeElapsed episodes n_updates q_mean steps td_loss",
        hopper="toy_envs:DiscreteHopper-v0",
    ),
    "her": Row(
        dict(REPLAY, gamma=0.9, n_test_rollouts=0),
        learning="",
        discrete="",
        metrics=f"{REPLAY_METRICS} epoch stats_g/mean stats_o/std test/episode test/success_rate train/success_rate",
        hopper="toy_envs:GoalHopper-v0",
    ),
    # The examples of the guide to extending.
    "examples.lsgail:LsGail": Row(dict(ADVERSARIAL, target=1.5), discrete=MATCHING, files=("reward",)),
    "examples.expected_sarsa:ExpectedSarsa": Row(
        REPLAY,
        learning=REPLAY_LEARNING,
        discrete=REPLAY_DISCRETE.replace("iters=8", "iters=14"),
        metrics=REPLAY_METRICS,
    ),
    "examples.vpg:Vpg": Row(
        dict(nsteps=60),
        batch="nsteps",
        learning="--max_iters=60 --gamma=0.5",
        discrete="--max_iters=25",
        metrics="EpThisIter EpisodesSoFar TimeElapsed value_loss entropy",
    ),
}
LEARNERS = {alg: row.small for alg, row in TABLE.items()}


def every_learner(all_slow=False):
    return [
        pytest.param(alg, marks=[] if row.fast and not all_slow else pytest.mark.slow) for alg, row in TABLE.items()
    ]


def settings_of(alg):
    return registry.get_alg_module(alg).Settings


def takes_discrete_actions(alg):
    if not TABLE[alg].discrete:
        pytest.skip("its actions are continuous, or it does not see them")


def batch_flags(alg, steps):
    return [f"--{name}={steps}" for name in TABLE[alg].batch.split()]
