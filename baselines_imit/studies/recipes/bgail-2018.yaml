version: 1
title: Bayesian GAIL with more and fewer particles
source: Jeon, Seo and Kim 2018, A Bayesian Approach to Generative Adversarial Imitation Learning, and wsjeon/BGAIL's script
methods:
  1 particle: {alg: bgail, preset: bgail-2018, num_particles: 1}
  5 particles: {alg: bgail, preset: bgail-2018, num_particles: 5}
  9 particles: {alg: bgail, preset: bgail-2018, num_particles: 9}
runs:
  - {budget: paper, seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: [Hopper-v2, Walker2d-v2], method: [1 particle, 5 particles], seeds: [0, 1, 2]}
rules:
  - set: {max_iters: 4001, save_interval: 100}
    differs: The tasks are -v2, not -v1, the 25 demonstrations are this project's, and Humanoid is left out.
  - {task: Ant-v2, set: {max_iters: 10001}}
  - budget: quick
    set: {max_iters: 300}
    differs: There are 300 iterations in place of 4001, three seeds in place of five, two tasks, and no runs with 9 particles.
tasks: {Hopper-v2: {}, Walker2d-v2: {}, HalfCheetah-v2: {}, Ant-v2: {}}
