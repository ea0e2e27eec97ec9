version: 1
title: Cloning from one and two episodes
source: a test
verdict: {margin: 0.1}
plot: trajectories
methods:
  BC: {alg: bc}
runs:
  - {budget: quick, trajectories: [1, 2], seeds: [0]}
rules:
  - {set: {max_iters: 40}, differs: It is short.}
  - {experts: given, differs: The expert is *another* one.}
  - {budget: paper, differs: This one does not apply.}
tasks:
  CartPole-v0: {expert_file: expert, random: 20, expert: 200, BC: {1: 20, 2: 2000}}
