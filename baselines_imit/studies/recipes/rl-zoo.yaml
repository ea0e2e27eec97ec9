version: 1
title: The off-policy learners on classic control
source: araffin/rl-baselines-zoo, benchmark.md (commit ff84f39, one stable-baselines model for each cell)
verdict: {tolerance: 0.1}
methods:
  DQN:
    alg: deepq
    preset: baselines
    network: mlp(num_layers=0)
    hiddens: [64]
    layer_norm: True
    lr: 1e-3
    gamma: 0.99
    checkpoint_freq: None
    num_timesteps: 1e5
  DDPG:
    alg: ddpg
    network: &network mlp(num_hidden=64, activation='relu', init='glorot')
    normalize_observations: False
    buffer_size: 50000
    minibatch_size: 128
    tau: 0.001
    critic_l2_reg: 0
    noise_type: ou_0.1
    num_timesteps: 2e5
  SAC:
    alg: sac
    preset: haarnoja-2018
    network: *network
    buffer_size: 50000
    minibatch_size: 64
    bootstrap_timeouts: False
    num_timesteps: 6e4
  TD3:
    alg: td3
    preset: fujimoto-2018
    network: *network
    buffer_size: 50000
    minibatch_size: 128
    actor_lr: 3e-4
    critic_lr: 3e-4
    train_freq: 100
    bootstrap_timeouts: False
    num_timesteps: 1e5
  Tuned DQN: {alg: deepq, num_timesteps: 5e4}
  Tuned DDPG: {alg: ddpg, preset: tuned, num_timesteps: 2e4}
compare_with: {Tuned DQN: DQN, Tuned DDPG: DDPG}
runs:
  - {budget: paper, method: DQN, task: [CartPole-v1, Acrobot-v1, MountainCar-v0], seeds: [0, 1, 2]}
  - {budget: paper, method: [DDPG, SAC, TD3], task: Pendulum-v0, seeds: [0, 1, 2]}
  - {budget: paper, method: DDPG, task: MountainCarContinuous-v0, seeds: [0, 1, 2]}
  - {budget: quick, method: Tuned DQN, task: CartPole-v1, seeds: [0, 1, 2]}
  - {budget: quick, method: Tuned DDPG, task: Pendulum-v0, seeds: [0, 1, 2]}
rules:
  - {budget: paper, settings: source, differs: "The learners are this project's, with the source's settings."}
  - {method: SAC, differs: "The source's SAC is the older form, which has a value network."}
  - {method: DQN, task: [CartPole-v1, Acrobot-v1], set: {prioritized_replay: True}}
  - {method: DQN, task: MountainCar-v0, set: {param_noise: True, exploration_final_eps: 0.1}}
  - {method: DDPG, task: MountainCarContinuous-v0, set: {noise_type: ou_0.5, buffer_size: 5000, num_timesteps: 3e5}}
  - {budget: quick, settings: own, differs: "The presets are this project's. DQN takes half the source's steps, and DDPG a tenth."}
tasks:
  CartPole-v1: {DQN: 500}
  Acrobot-v1: {DQN: -88.1}
  MountainCar-v0: {DQN: -134.5}
  Pendulum-v0: {DDPG: -169.8, SAC: -159.7, TD3: -149.0}
  MountainCarContinuous-v0: {DDPG: 91.9}
