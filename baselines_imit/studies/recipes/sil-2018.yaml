version: 1
title: PPO with and without self-imitation, on rewards that are paid every 20 steps
source: Oh et al. 2018, Self-Imitation Learning (arXiv:1806.05635)
methods:
  PPO: {alg: ppo2}
  PPO+SIL: {alg: ppo2, sil_update: 10}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: Hopper-v2, seeds: [0, 1, 2]}
rules:
  - set: {reward_delay: 20, num_timesteps: 1e7, save_interval: 50}
    differs: The tasks and seeds are this project's choice, and PPO has baselines' settings.
  - {budget: quick, set: {num_timesteps: 3e5}, differs: "One task is run, for 3e5 steps in place of the released example's 1e7."}
tasks: {Hopper-v2: {}, Ant-v2: {}}
