version: 1
title: COPOS, TRPO and PPO with and without self-imitation, after 1e6 steps
source: the 90 stored runs of ShuoZ9379/Integration_SIL_and_MBL (commit 385233c, ten seeds)
score: training
last_episodes: 40
verdict: {tolerance: 0.1}
methods:
  COPOS: {alg: copos}
  COPOS+SIL: {alg: copos, sil_update: 10, sil_loss: 0.1}
  COPOS+light SIL: {alg: copos, sil_update: 2, sil_loss: 0.001}
  TRPO: {alg: trpo_mpi}
  TRPO+SIL: {alg: trpo_mpi, sil_update: 10, sil_loss: 0.1}
  TRPO+light SIL: {alg: trpo_mpi, sil_update: 2, sil_loss: 0.001}
  PPO: {alg: ppo2}
  PPO+SIL: {alg: ppo2, sil_update: 10, sil_loss: 0.1}
  PPO+light SIL: {alg: ppo2, sil_update: 2, sil_loss: 0.001}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: paper, method: PPO, seeds: [5, 6, 7, 8, 9]}  # its first five were above the source's ten
  - {budget: quick, seeds: [0, 1, 2]}
rules:
  # The source pins a gym whose HalfCheetah-v2 has no control cost, and observes its position.
  - set: {env: "baselines_imit.envs.variants:ForwardHalfCheetah", env_type: mujoco, max_episode_steps: 1000}
    differs: The simulator is today's MuJoCo with the -v2 model, in place of mujoco-py 1.50.
  - settings: source
    set:
      num_timesteps: 1e6
      save_interval: 50
      normalize_env_obs: false
      normalize_env_ret: false
      normalize_observations: true
  - method: [COPOS, COPOS+SIL, COPOS+light SIL]
    # The source's runs went on to 1e7 steps, and its automatic beta comes from that budget: 2 * 8.514 / 4882.
    set: {preset: copos-2019, beta: 0.003488}
    differs: COPOS's search for its step ends at a mean KL divergence of 0.0100, where the source's ends at 0.0088.
  - {method: [TRPO, TRPO+SIL, TRPO+light SIL], set: {timesteps_per_batch: 2048}}
  - {method: [PPO, PPO+SIL, PPO+light SIL], set: {lr: 3e-4}}
tasks:
  ForwardHalfCheetah:
    source_seeds: 10
    COPOS: {mean: 1587, std: 448}
    COPOS+SIL: {mean: 1226, std: 142}
    COPOS+light SIL: {mean: 1742, std: 530}
    TRPO: {mean: 1923, std: 482}
    TRPO+SIL: {mean: 1125, std: 106}
    TRPO+light SIL: {mean: 2129, std: 591}
    PPO: {mean: 1680, std: 113}
    PPO+SIL: {mean: 1760, std: 110}
    PPO+light SIL: {mean: 1898, std: 307}
