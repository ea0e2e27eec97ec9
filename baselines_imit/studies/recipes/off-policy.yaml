version: 1
title: The off-policy learners with their tuned presets
source: This project's own comparison
methods:
  DAC: {alg: dac, num_expert_trajs: 4, data_subsample_freq: 20}
  SQIL: {alg: sqil, num_expert_trajs: 4}
  DDPG: {alg: ddpg, preset: tuned}
  SAC: {alg: sac}
  TD3: {alg: td3}
runs:
  - {method: DAC, task: [Hopper-v2, HalfCheetah-v2], seeds: [0, 1, 2]}
  - {method: DAC, task: Walker2d-v2, budget: paper, seeds: [0, 1, 2]}
  - {method: SQIL, task: [CartPole-v1, HalfCheetah-v2], seeds: [0, 1, 2]}
  - {method: DDPG, task: Pendulum-v0, seeds: [0, 1, 2]}
  - {method: [SAC, TD3], task: HalfCheetah-v2, seeds: [0, 1, 2]}
rules:
  - settings: own
    set: {num_timesteps: 1e5}
    differs: The settings and demonstrations are this project's.
  - {task: [CartPole-v1, Pendulum-v0], set: {num_timesteps: 2e4}}
  - {method: SQIL, task: HalfCheetah-v2, set: {num_timesteps: 3e4}}
  - {method: DAC, task: Walker2d-v2, set: {num_timesteps: 5e5}}
tasks: {Hopper-v2: {}, HalfCheetah-v2: {}, Walker2d-v2: {}, CartPole-v1: {}, Pendulum-v0: {}}
