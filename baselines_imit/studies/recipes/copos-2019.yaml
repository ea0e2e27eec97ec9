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
  - settings: own
    set: {num_timesteps: 1e6, save_interval: 50}
    differs: The tasks, steps and seeds are this project's choice. TRPO has the settings of openai/baselines, and COPOS those of the COPOS/SIL fork.
  - {budget: quick, set: {num_timesteps: 5e5, num_env: 8}, differs: "The quick budget has half the steps, on eight envs."}
tasks: {HalfCheetah-v2: {}, Hopper-v2: {}}
