version: 1
title: PPO with and without self-imitation, on rewards that are delayed by up to 20 steps
source: Oh et al. 2018, Self-Imitation Learning (arXiv:1806.05635)
methods:
  PPO: {alg: ppo2}
  PPO+SIL: {alg: ppo2, sil_update: 10}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: Hopper-v2, seeds: [0, 1, 2]}
rules:
  - set: {reward_delay: 20, num_timesteps: 1e7, save_interval: 50}
    differs: The tasks and seeds are this project's choice.
  # The source's learning rate is constant: 3e-4 by default, and 5e-5 in its example on Ant.
  - {budget: paper, settings: source, set: {lr: 3e-4}}
  - {budget: paper, task: Ant-v2, set: {lr: 5e-5}}
  - budget: quick
    settings: own
    set: {num_timesteps: 3e5}
    differs: There are 3e5 steps in place of the source's 1e7, and the learning rate falls to 0 where the source's is constant.
tasks: {Hopper-v2: {}, Ant-v2: {}}
