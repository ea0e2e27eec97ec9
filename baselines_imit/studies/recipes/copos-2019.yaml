version: 1
title: COPOS against TRPO
source: Pajarinen et al. 2019, Compatible Natural Gradient Policy Search (arXiv:1902.02823)
methods:
  TRPO: {alg: trpo_mpi}
  COPOS: {alg: copos, preset: copos-2019}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: HalfCheetah-v2, seeds: [0, 1, 2]}
rules:
  - set: {num_timesteps: 1e6, save_interval: 50}
    differs: The tasks, steps and seeds are this project's choice. Each method has its own original's settings.
  - {budget: quick, set: {num_timesteps: 5e5, num_env: 8}, differs: "One task is run, for half the steps, on eight envs."}
tasks: {HalfCheetah-v2: {}, Hopper-v2: {}}
