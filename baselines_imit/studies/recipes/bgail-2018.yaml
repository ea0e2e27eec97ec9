version: 1
title: Bayesian GAIL with more and fewer particles
source: Jeon, Seo and Kim 2018, A Bayesian Approach to Generative Adversarial Imitation Learning, and wsjeon/BGAIL's script
methods:
  1 particle: {alg: bgail, preset: bgail-2018, num_particles: 1}
  5 particles: {alg: bgail, preset: bgail-2018, num_particles: 5}
  9 particles: {alg: bgail, preset: bgail-2018, num_particles: 9}
runs:
  - {budget: paper, task: [Hopper-v2, Walker2d-v2, HalfCheetah-v2, Ant-v2], seeds: [0, 1, 2, 3, 4]}
  - {budget: paper, experts: given, task: Humanoid-v2, trajectories: [240], seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: [Hopper-v2, Walker2d-v2], method: [1 particle, 5 particles], seeds: [0, 1, 2]}
rules:
  - settings: own
    set: {max_iters: 4001, save_interval: 100}
    differs: The tasks are -v2, not -v1. The source plots training returns, where this table evaluates the last model.
  - {experts: shipped, differs: "The 25 demonstrations are this project's, with actions clipped to their bounds."}
  - experts: given
    actions: unclipped
    differs: The demonstrations are recorded anew from the source's experts, those of openai/imitation.
  - {experts: given, budget: paper, settings: source}
  # Those experts observe contact forces, which are zero in the -v2 tasks.
  - {experts: given, task: [Ant-v2, Humanoid-v2], set: {env_kwargs: {contact_forces: True}}}
  - {task: Ant-v2, set: {max_iters: 10001}}
  - {task: Humanoid-v2, set: {max_iters: 15001}}
  - {budget: quick, set: {max_iters: 300}, differs: There are 300 iterations in place of 4001.}
tasks:
  Hopper-v2: {expert_file: log_Hopper-v0_3.h5}
  Walker2d-v2: {expert_file: walker_eb5b2e_1.h5/snapshots/iter0000480}
  HalfCheetah-v2: {expert_file: log_HalfCheetah-v0_2.h5}
  Ant-v2: {expert_file: log_Ant-v1_0.h5}
  Humanoid-v2: {expert_file: log_humanoid_1.h5/snapshots/iter0001940}
