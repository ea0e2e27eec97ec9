version: 1
title: The off-policy and further imitation learners, with this project's presets
source: This project's own comparison
methods:
  DAC: {alg: dac, num_expert_trajs: 4, data_subsample_freq: 20}
  SQIL: {alg: sqil, num_expert_trajs: 4}
  DAgger: {alg: dagger}
  GAIfO: {alg: gaifo, num_env: 8}
  GAIfO on SAC: {alg: gaifo, generator: sac}
  BC: {alg: bc, preset: few-episodes, num_expert_trajs: 1}
  SAC: {alg: sac}
  TD3: {alg: td3}
  DQN: {alg: deepq}
  DDPG: {alg: ddpg, preset: tuned}
runs:
  - {method: DAC, task: [Hopper-v2, HalfCheetah-v2, Walker2d-v2], seeds: [0, 1, 2]}
  - {method: SQIL, task: [CartPole-v1, HalfCheetah-v2], seeds: [0, 1, 2]}
  - {method: DAgger, task: [Hopper-v2, Walker2d-v2, Ant-v2], seeds: [0, 1, 2]}
  - {method: [GAIfO, GAIfO on SAC, BC], task: Hopper-v2, seeds: [0, 1, 2]}
  - {method: [SAC, TD3], task: HalfCheetah-v2, seeds: [0, 1, 2]}
  - {method: DQN, task: CartPole-v1, seeds: [0, 1, 2]}
  - {method: DDPG, task: Pendulum-v0, seeds: [0, 1, 2]}
rules:
  - {settings: own, differs: The settings and demonstrations are this project's.}
  - {method: DAC, task: Hopper-v2, set: {num_timesteps: 1e5}}
  - {method: DAC, task: HalfCheetah-v2, set: {num_timesteps: 1.5e5}}
  - {method: DAC, task: Walker2d-v2, set: {num_timesteps: 5e5}}
  - {method: [SQIL, DDPG], task: [CartPole-v1, Pendulum-v0], set: {num_timesteps: 2e4}}
  - {method: SQIL, task: HalfCheetah-v2, set: {num_timesteps: 5e4}}
  - {method: [GAIfO on SAC, SAC], set: {num_timesteps: 6e4}}
  - {method: DQN, set: {num_timesteps: 5e4}}
  - {method: TD3, set: {num_timesteps: 1e5}}
tasks: {Hopper-v2: {}, HalfCheetah-v2: {}, Walker2d-v2: {}, Ant-v2: {}, CartPole-v1: {}, Pendulum-v0: {}}
