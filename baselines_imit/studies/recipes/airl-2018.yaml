version: 1
title: AIRL against GAIL
source: Fu, Luo and Levine 2018, Learning Robust Rewards with Adversarial Inverse Reinforcement Learning (arXiv:1710.11248)
methods:
  GAIL: {alg: gail}
  AIRL: {alg: airl}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: Pendulum-v0, seeds: [0, 1, 2]}
rules:
  - settings: own
    set: {num_env: 8}
    differs: >-
      The paper's env versions and step budgets are not known. The settings and demonstrations are this project's, and its
      Ant, Swimmer and transfer tasks are left out.
tasks: {Pendulum-v0: {}, HalfCheetah-v2: {}}
