version: 1
title: One iteration of PPO
source: a test
score: training
last_episodes: 3
verdict: {tolerance: 0.1}
methods:
  PPO: {alg: ppo2, nsteps: 256, noptepochs: 1}
runs:
  - {seeds: [0, 1, 2]}
rules:
  - {settings: own, set: {max_iters: 1}}
  - {budget: paper, settings: source, set: {max_iters: 2}}
tasks:
  CartPole-v0: {source_seeds: 5, PPO: {mean: 200, std: 1}}
