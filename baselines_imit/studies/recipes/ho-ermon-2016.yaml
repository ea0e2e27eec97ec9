version: 1
title: GAIL and cloning from few, subsampled trajectories
source: Ho and Ermon 2016, Generative Adversarial Imitation Learning (arXiv:1606.03476), Tables 1 and 3
verdict: {tolerance: 0.1}
plot: trajectories
methods:
  BC: {alg: bc, preset: ho-ermon-2016}
  Clipped BC: {alg: bc, preset: ho-ermon-2016}
  GAIL: {alg: gail, preset: ho-ermon-2016}
  GAIL with trpo_gae: {alg: gail, preset: openai-imitation}
  Tuned GAIL: {alg: gail, preset: tuned, num_env: 8, data_subsample_freq: 20}
compare_with: {Clipped BC: BC, GAIL with trpo_gae: GAIL, Tuned GAIL: GAIL}
runs:
  # The paper's table. It has seven runs of each small task and one of each other; a verdict needs three or more.
  - {budget: paper, method: BC, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 4, 7, 10], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {budget: paper, method: GAIL, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 4, 7, 10], seeds: [0, 1, 2, 3, 4, 5, 6]}
  - {budget: paper, method: BC, task: Reacher-v2, trajectories: [4, 11, 18], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {budget: paper, method: GAIL, task: Reacher-v2, trajectories: [4, 11, 18], seeds: [0, 1, 2, 3, 4, 5, 6]}
  - {budget: paper, method: BC, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 11, 18, 25], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {budget: paper, method: GAIL, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 11, 18, 25], seeds: [0, 1, 2]}
  # No demonstrations of these two tasks are shipped.
  - {budget: paper, experts: given, method: BC, task: Acrobot-v0, trajectories: [1, 4, 7, 10], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {budget: paper, experts: given, method: GAIL, task: Acrobot-v0, trajectories: [1, 4, 7, 10], seeds: [0, 1, 2, 3, 4, 5, 6]}
  - {budget: paper, experts: given, method: BC, task: Humanoid-v2, trajectories: [80, 160, 240], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {budget: paper, experts: given, method: GAIL, task: Humanoid-v2, trajectories: [80, 160, 240], seeds: [0, 1, 2]}
  - {budget: paper, method: GAIL with trpo_gae, task: Ant-v2, trajectories: [25], seeds: [0, 1, 2]}
  # This project's rows beside it.
  - {budget: paper, method: Clipped BC, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 25], seeds: [0, 1, 2, 3, 4, 5, 6, 7]}
  - {method: Tuned GAIL, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 10], seeds: [0, 1, 2]}
  - {budget: paper, method: Tuned GAIL, task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 25], seeds: [0, 1, 2]}
  - {budget: paper, experts: given, method: Tuned GAIL, task: Humanoid-v2, trajectories: [80], seeds: [0, 1, 2]}
  - {budget: quick, method: BC, task: [CartPole-v0, MountainCar-v0], trajectories: [1, 10], seeds: [0, 1, 2]}
  - {budget: quick, method: [BC, Tuned GAIL], task: [HalfCheetah-v2, Hopper-v2, Walker2d-v2, Ant-v2], trajectories: [4, 25], seeds: [0]}
rules:
  - settings: own
    differs: The MuJoCo tasks are -v2, not -v1, so each side is normalised by its own expert and random policy.
  - {experts: shipped, differs: "All seeds share this project's demonstrations, of other experts than the paper's."}
  - experts: given
    differs: >-
      Each seed records its own demonstrations from the paper's experts, with sampled actions, where the paper's runs of a
      task shared one recording.
  - {experts: given, method: [BC, GAIL, GAIL with trpo_gae], settings: source, actions: unclipped}
  - task: Acrobot-v0
    set: {env: "baselines_imit.envs.variants:Acrobot", env_type: classic_control, max_episode_steps: 200}
    differs: gym has withdrawn Acrobot-v0, so it is rebuilt from Acrobot-v1 with the earlier observations and time limit.
  # The paper's experts observe contact forces, which are zero in the -v2 tasks.
  - {experts: given, method: [BC, GAIL, GAIL with trpo_gae], task: Ant-v2, set: {env_kwargs: {contact_forces: True}}}
  - {task: Humanoid-v2, set: {env_kwargs: {contact_forces: True}}}
  - {method: [BC, Clipped BC], differs: BC clips its normalised observations to ±10.}
  - method: [BC, Clipped BC, GAIL]
    differs: The first weights are drawn as in baselines, not by Glorot's rule, except in the rows with trpo_gae.
  - method: Clipped BC
    differs: Clipped BC is BC with actions clipped to their bounds, in the demonstrations and in evaluation.
  - {method: GAIL, differs: "GAIL's value function is fitted by Adam and does not see the time step, except in the rows with trpo_gae."}
  - method: [GAIL, GAIL with trpo_gae]
    set: {save_interval: 10}
    differs: GAIL's running standard deviations are at least 0.1, and its policy's normalised inputs are clipped to ±5.
  # Their episodes have one length, so 25 envs fill the batch with whole episodes too, in less time.
  - {method: GAIL, task: [HalfCheetah-v2, Reacher-v2], set: {num_env: 25, whole_episodes: False}}
  - method: [GAIL, GAIL with trpo_gae]
    task: [Walker2d-v2, Ant-v2]
    set: {num_env: 25, whole_episodes: False}
    differs: >-
      On Walker2d and Ant, GAIL fills its batch from 25 envs, whose episodes go on into the next batch, where the paper's
      batches held whole episodes. That takes up to a quarter less time.
  - method: Tuned GAIL
    differs: >-
      Tuned GAIL has a gradient penalty, smaller batches, networks of 64 units and clipped actions, and takes far fewer steps
      than the paper's 1.5e6 for the classic tasks and 25e6 for the others. Its Ant observes no contact forces.
  - {method: Tuned GAIL, task: CartPole-v0, set: {data_subsample_freq: 10}}
  - {method: Tuned GAIL, task: MountainCar-v0, set: {data_subsample_freq: 5}}
  - {method: Tuned GAIL, task: Ant-v2, set: {num_timesteps: 3e6}}
  # Three quarters of this expert's actions lie beyond their bounds, and clipped ones are much harder to clone.
  - method: Tuned GAIL
    task: Humanoid-v2
    actions: unclipped
    set:
      clip_actions: False
      pretrained: True
      pretrain_std: 0.9
      bc_num_epochs: 150
      bc_holdout: 0
      bc_noise: 0.05
      bc_l2: 0.03
      gamma: 0.995
      save_interval: 50
    differs: On Humanoid, Tuned GAIL starts from a cloned policy, and its actions are not clipped.
# The means are the paper's. Each std is over its seven runs, computed from results/ of openai/imitation.
tasks:
  CartPole-v0:
    expert_file: CartPole-v0.h5
    source_seeds: 7
    random: 18.64
    expert: 200.0
    BC:
      1: {mean: 72.02, std: 25.85}
      4: {mean: 169.18, std: 52.57}
      7: {mean: 188.60, std: 22.18}
      10: {mean: 177.19, std: 50.61}
    GAIL:
      1: {mean: 200.0, std: 0.0}
      4: {mean: 200.0, std: 0.0}
      7: {mean: 200.0, std: 0.0}
      10: {mean: 200.0, std: 0.0}
  Acrobot-v0:
    expert_file: Acrobot-v0.h5
    source_seeds: 7
    random: -200.0
    expert: -75.25
    BC:
      1: {mean: -130.60, std: 39.00}
      4: {mean: -93.20, std: 10.41}
      7: {mean: -96.92, std: 7.34}
      10: {mean: -95.09, std: 4.88}
    GAIL:
      1: {mean: -77.26, std: 4.32}
      4: {mean: -83.12, std: 3.77}
      7: {mean: -82.56, std: 4.80}
      10: {mean: -78.91, std: 1.38}
  MountainCar-v0:
    expert_file: MountainCar-v0.h5
    source_seeds: 7
    random: -200.0
    expert: -98.75
    BC:
      1: {mean: -136.76, std: 6.95}
      4: {mean: -133.25, std: 4.61}
      7: {mean: -127.34, std: 9.80}
      10: {mean: -123.14, std: 7.90}
    GAIL:
      1: {mean: -101.55, std: 2.31}
      4: {mean: -101.35, std: 1.28}
      7: {mean: -99.90, std: 0.85}
      10: {mean: -100.83, std: 3.04}
  Reacher-v2:
    expert_file: log_Reacher-v1_4.h5
    source_seeds: 7
    random: -43.21
    expert: -4.09
    BC:
      4: {mean: -10.97, std: 2.69}
      11: {mean: -6.23, std: 0.74}
      18: {mean: -4.76, std: 0.34}
    GAIL:
      4: {mean: -67.23, std: 37.48}
      11: {mean: -6.06, std: 0.97}
      18: {mean: -8.25, std: 6.23}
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
    expert_file: walker_eb5b2e_1.h5/snapshots/iter0000480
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
  Humanoid-v2:
    expert_file: [log_humanoid_1.h5/snapshots/iter0001940, Humanoid-v2.pkl]
    random: 122.87
    expert: 9575.40
    BC: {80: 1397.06, 160: 3655.14, 240: 5660.53}
    GAIL: {80: 10200.73, 160: 10119.80, 240: 10361.94}
