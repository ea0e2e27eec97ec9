version: 1
title: TD3 after 1e6 steps
source: Fujimoto, van Hoof and Meger 2018 (arXiv:1802.09477), from the learning curves in sfujim/TD3
verdict: {tolerance: 0.15}
methods:
  TD3: {alg: td3, preset: fujimoto-2018, num_timesteps: 1e6, save_interval: 50}
  TD3 at 1e5: {alg: td3, preset: fujimoto-2018, num_timesteps: 1e5}
runs:
  - {budget: paper, method: TD3, seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  - {budget: paper, method: TD3 at 1e5, task: HalfCheetah-v2, seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  - {budget: quick, method: TD3 at 1e5, task: HalfCheetah-v2, seeds: [0, 1, 2]}
rules:
  - settings: source
    differs: The tasks are -v2, not -v1. Gradient steps follow every 50 env steps, and not every episode.
# The source's standard deviations are of the population, and these of the sample.
tasks:
  HalfCheetah-v2: {source_seeds: 10, TD3: {mean: 9567, std: 878}, TD3 at 1e5: {mean: 5514, std: 584}}
  Hopper-v2: {source_seeds: 10, TD3: {mean: 3391, std: 398}}
  Walker2d-v2: {source_seeds: 10, TD3: {mean: 4413, std: 1086}}
  Ant-v2: {source_seeds: 10, TD3: {mean: 4243, std: 1157}}
  Reacher-v2: {source_seeds: 10, TD3: {mean: -4.2, std: 0.63}}
  InvertedPendulum-v2: {source_seeds: 10, TD3: {mean: 1000, std: 0}}
  InvertedDoublePendulum-v2: {source_seeds: 10, TD3: {mean: 8483, std: 2717}}
