version: 1
title: GAIL and cloning from few, thinned trajectories
source: Ho and Ermon 2016, Generative Adversarial Imitation Learning (arXiv:1606.03476), Tables 1 and 3
verdict: {margin: 0.1}
plot: trajectories
methods:
  BC: {alg: bc, preset: ho-ermon-2016}
  GAIL: {alg: gail, preset: ho-ermon-2016}
runs:
  - {budget: paper, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 4, 7, 10], seeds: [0, 1, 2, 3, 4, 5, 6]}
  - {budget: paper, task: Reacher-v2, trajectories: [4, 11, 18], seeds: [0, 1, 2, 3, 4, 5, 6]}
  - {budget: paper, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 11, 18, 25], seeds: [0]}
  - {budget: quick, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 10], seeds: [0, 1, 2]}
  - {budget: quick, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 25], seeds: [0]}
rules:
  - differs: >-
      The MuJoCo tasks are -v2, not -v1, so each side is normalised by its own expert and random policy. Ant's contact forces
      are zero. Acrobot-v0, which gym withdrew, and Humanoid are left out.
  - differs: Actions are clipped to their bounds in the demonstrations and in scoring. Every seed has the same trajectories.
  - {experts: shipped, differs: "The demonstrations are this project's, of other experts than the paper's."}
  - {experts: given, differs: "The demonstrations are recorded anew from the paper's experts, with sampled actions."}
  - {method: BC, differs: "With continuous actions, BC keeps the epoch with the least squared error on the pairs held out."}
  - {budget: paper, method: GAIL, differs: "The value function is fitted by Adam, not within a trust region."}
  - budget: quick
    method: GAIL
    set: {preset: tuned, num_env: 8, data_subsample_freq: 20}
    differs: >-
      GAIL has this project's tuned settings, with a gradient penalty, smaller batches and networks of 64 units, and far
      fewer steps than the paper's 1.5e6 for the classic tasks and 25e6 for the others.
  - {budget: quick, method: GAIL, task: CartPole-v0, set: {data_subsample_freq: 10}}
  - {budget: quick, method: GAIL, task: MountainCar-v0, set: {data_subsample_freq: 5}}
  - {budget: quick, method: GAIL, task: Ant-v2, set: {num_timesteps: 3e6}}
  - {budget: quick, differs: "Only the smallest and largest data sizes are run, Reacher is not, and the classic tasks have three seeds in place of seven."}
tasks:
  CartPole-v0:
    expert_file: CartPole-v0.h5
    random: 18.64
    expert: 200.0
    BC: {1: 72.02, 4: 169.18, 7: 188.60, 10: 177.19}
    GAIL: {1: 200.0, 4: 200.0, 7: 200.0, 10: 200.0}
  MountainCar-v0:
    expert_file: MountainCar-v0.h5
    random: -200.0
    expert: -98.75
    BC: {1: -136.76, 4: -133.25, 7: -127.34, 10: -123.14}
    GAIL: {1: -101.55, 4: -101.35, 7: -99.90, 10: -100.83}
  Reacher-v2:
    expert_file: log_Reacher-v1_4.h5
    random: -43.21
    expert: -4.09
    BC: {4: -10.97, 11: -6.23, 18: -4.76}
    GAIL: {4: -67.23, 11: -6.06, 18: -8.25}
  HalfCheetah-v2:
    expert_file: log_HalfCheetah-v0_2.h5
    random: -282.43
    expert: 4463.46
    BC: {4: -493.62, 11: 637.57, 18: 2705.01, 25: 3718.58}
    GAIL: {4: 4515.70, 11: 4280.65, 18: 4749.43, 25: 4840.07}
  Hopper-v2:
    expert_file: log_Hopper-v0_3.h5
    random: 14.47
    expert: 3571.38
    BC: {4: 50.57, 11: 1025.84, 18: 1949.09, 25: 3383.96}
    GAIL: {4: 3614.22, 11: 3615.00, 18: 3600.70, 25: 3560.85}
  Walker2d-v2:
    expert_file: walker_eb5b2e_1.h5
    random: 0.57
    expert: 6717.08
    BC: {4: 32.18, 11: 5946.81, 18: 1263.82, 25: 1599.36}
    GAIL: {4: 4877.98, 11: 6850.27, 18: 6964.68, 25: 6832.01}
  Ant-v2:
    expert_file: log_Ant-v1_0.h5
    random: -69.68
    expert: 4228.37
    BC: {4: 1611.75, 11: 3065.59, 18: 2597.22, 25: 3235.73}
    GAIL: {4: 3186.80, 11: 3306.67, 18: 3033.87, 25: 4132.90}
