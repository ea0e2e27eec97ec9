version: 1
title: PPO and TRPO after 1e6 steps
source: openai/baselines, benchmarks_mujoco1M.htm (commit ea68f3b, six seeds)
score: training
verdict: {tolerance: 0.15}
methods:
  ppo2: {alg: ppo2}
  trpo_mpi: {alg: trpo_mpi}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4, 5]}
  - {budget: quick, seeds: [0, 1, 2]}
rules:
  - settings: source
    set: {num_timesteps: 1e6, save_interval: 50}
    differs: >-
      The source gives no flags, ranks or averaging window. These are run.py's defaults in one process, and the mean of the
      last 100 training episodes for ppo2 and the last 40 for trpo_mpi.
  - differs: >-
      The learners are baselines' last ones. At that commit VecNormalize did not reset its running return after an episode,
      and actions were not clipped before the control cost was computed.
  - differs: The simulator is today's MuJoCo with the -v2 models, in place of mujoco-py.
tasks:
  HalfCheetah-v2: {source_seeds: 6, ppo2: 1668.58, trpo_mpi: 1289.7}
  Hopper-v2: {source_seeds: 6, ppo2: 2316.16, trpo_mpi: 1912.9}
  InvertedDoublePendulum-v2: {source_seeds: 6, ppo2: 7102.91, trpo_mpi: 6731.63}
  InvertedPendulum-v2: {source_seeds: 6, ppo2: 809.43, trpo_mpi: 905.1}
  Reacher-v2: {source_seeds: 6, ppo2: -6.71, trpo_mpi: -4.82}
  Swimmer-v2: {source_seeds: 6, ppo2: 111.19, trpo_mpi: 94.96}
  Walker2d-v2: {source_seeds: 6, ppo2: 3424.95, trpo_mpi: 2342.63}
