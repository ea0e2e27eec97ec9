version: 1
title: Cloning from observations, against cloning with the true actions
source: Torabi, Warnell and Stone 2018, Behavioral Cloning from Observation (arXiv:1805.01954)
plot: trajectories
methods:
  BC: {alg: bc}
  BCO(0): {alg: bco, bco_alpha: 0}
  BCO: {alg: bco}
runs:
  - {budget: paper, trajectories: [5, 10, 15, 20, 25], seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, task: Reacher-v2, trajectories: [5, 25], seeds: [0, 1, 2]}
rules:
  - settings: own
    differs: The settings, data sizes, seeds and demonstrations are this project's, and Ant is left out.
tasks: {CartPole-v0: {}, MountainCar-v0: {}, Reacher-v2: {}}
