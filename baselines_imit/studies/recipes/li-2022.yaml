version: 1
title: DAC on SAC, and cloning from one trajectory
source: Li, Xu, Yu and Luo 2022, Rethinking ValueDice (ICLR blog track), from its figures
verdict: {tolerance: 0.1}
methods:
  DAC: {alg: dac, preset: value-dice, num_expert_trajs: 10, data_subsample_freq: 20}
  DAC from one: {alg: dac, preset: value-dice, num_expert_trajs: 1}
  BC: {alg: bc, preset: li-2022, num_expert_trajs: 1}
  Tuned DAC: {alg: dac, num_expert_trajs: 4, data_subsample_freq: 20}
  Tuned BC: {alg: bc, preset: few-episodes, num_expert_trajs: 1}
compare_with: {Tuned DAC: DAC, Tuned BC: BC}
runs:
  - {budget: paper, method: [DAC, DAC from one, BC], seeds: [0, 1, 2, 3, 4]}
  - {budget: quick, method: Tuned DAC, seeds: [0, 1, 2]}
  - {budget: quick, method: Tuned BC, task: Hopper-v2, seeds: [0, 1, 2]}
rules:
  - settings: own
    differs: >-
      The demonstrations are this project's, so each side's scores are normalised by its own expert. The source gives no
      random policy's return, and ours stands in for it.
  - budget: paper
    method: [DAC, DAC from one]
    differs: The actor has no orthogonal penalty, and the critics' buffer does not start with the demonstrations.
  - method: Tuned DAC
    set: {num_timesteps: 1e5}
    differs: >-
      Tuned DAC has 4 trajectories, small networks, one gradient step for each env step, and but for Walker2d fewer env steps. The source
      has 10 trajectories, five gradient steps for each env step, and 5e5 env steps.
  - {method: Tuned DAC, task: HalfCheetah-v2, set: {num_timesteps: 1.5e5}}
  - {method: Tuned DAC, task: Walker2d-v2, set: {num_timesteps: 5e5}}
  - {method: Tuned BC, differs: "Tuned BC takes 2,400 gradient steps, and the source 1e5."}
tasks:
  HalfCheetah-v2: {random: -283.5, expert: 4500, source_seeds: 5, DAC: 5056, DAC from one: 4974, BC: 4947}
  Hopper-v2: {random: 17.7, expert: 3600, source_seeds: 5, DAC: 3539, DAC from one: 3433, BC: 3629}
  Walker2d-v2: {random: 2.6, expert: 6300, source_seeds: 5, DAC: 3694, DAC from one: 4360, BC: 3663}
