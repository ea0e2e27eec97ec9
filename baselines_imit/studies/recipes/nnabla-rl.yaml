version: 1
title: TD3, SAC and DDPG on the -v2 tasks
source: sony/nnabla-rl, reproduction_results (commit d6c9999, three seeds)
verdict: {tolerance: 0.15}
methods:
  TD3: {alg: td3, preset: fujimoto-2018}
  SAC: {alg: sac, preset: haarnoja-2018, learning_starts: 10000}
  DDPG: {alg: ddpg, preset: tuned}
  TD3 at 1e5: {alg: td3, preset: fujimoto-2018}
  SAC at 1e5: {alg: sac, preset: haarnoja-2018, learning_starts: 10000}
  DDPG at 1e5: {alg: ddpg, preset: tuned}
  Tuned TD3: {alg: td3, num_timesteps: 1e5}
  Tuned SAC: {alg: sac, num_timesteps: 6e4}
compare_with: {Tuned TD3: TD3 at 1e5, Tuned SAC: SAC at 1e5}
runs:
  - {budget: paper, method: [TD3, SAC, DDPG], seeds: [0, 1, 2]}
  - {budget: paper, method: [TD3 at 1e5, SAC at 1e5, DDPG at 1e5], task: HalfCheetah-v2, seeds: [0, 1, 2]}
  - {budget: quick, method: [Tuned TD3, Tuned SAC], task: HalfCheetah-v2, seeds: [0, 1, 2]}
rules:
  - differs: A score is of the last model. The source's is the mean of its last five evaluations, 5,000 steps apart.
  - budget: paper
    settings: source
    set: {num_timesteps: 1e6, save_interval: 50}
    differs: TD3 and DDPG take their gradient steps in runs of 50, and not one after each env step.
  - {method: [TD3 at 1e5, SAC at 1e5, DDPG at 1e5], set: {num_timesteps: 1e5}}
  - method: [DDPG, DDPG at 1e5]
    set:
      network: mlp(num_hidden=[400, 300], activation='relu', init='glorot')
      normalize_env_obs: False
      minibatch_size: 100
      tau: 0.005
  - {method: [DDPG, DDPG at 1e5], task: [HalfCheetah-v2, Ant-v2], set: {learning_starts: 10000}}
  - budget: quick
    settings: own
    differs: The tuned presets have two layers of 64 and a discount of 0.98. Tuned SAC stops after 6e4 steps.
# The source's standard deviations are of the population, and these of the sample.
tasks:
  HalfCheetah-v2:
    source_seeds: 3
    TD3: {mean: 10212, std: 743}
    SAC: {mean: 10920, std: 459}
    DDPG: {mean: 9162, std: 1170}
    TD3 at 1e5: {mean: 5073, std: 49}
    SAC at 1e5: {mean: 4817, std: 109}
    DDPG at 1e5: {mean: 4904, std: 48}
  Hopper-v2:
    source_seeds: 3
    TD3: {mean: 1747, std: 271}
    SAC: {mean: 3508, std: 55}
    DDPG: {mean: 1945, std: 230}
  Walker2d-v2:
    source_seeds: 3
    TD3: {mean: 4765, std: 429}
    SAC: {mean: 3494, std: 1175}
    DDPG: {mean: 2486, std: 273}
  Ant-v2:
    source_seeds: 3
    TD3: {mean: 4086, std: 1106}
    SAC: {mean: 4546, std: 1369}
    DDPG: {mean: 577, std: 485}
  Swimmer-v2:
    source_seeds: 3
    TD3: {mean: 45.8, std: 3.8}
    SAC: {mean: 63.9, std: 5}
    DDPG: {mean: 92, std: 97}
  Reacher-v2:
    source_seeds: 3
    TD3: {mean: -3.9, std: 0}
    SAC: {mean: -3.6, std: 0.12}
    DDPG: {mean: -6.9, std: 2.4}
  InvertedPendulum-v2:
    source_seeds: 3
    TD3: {mean: 910, std: 97}
    SAC: {mean: 25, std: 1.2}
    DDPG: {mean: 901, std: 91}
  InvertedDoublePendulum-v2:
    source_seeds: 3
    TD3: {mean: 9357, std: 2.4}
    SAC: {mean: 9356, std: 3.7}
    DDPG: {mean: 6157, std: 5308}
