env: InvertedPendulum-v2
seed: 0
log_dir: log/trpo_from_config
network:
  num_hidden: 32
  num_layers: 2
learn:
  total_timesteps: 6000
  timesteps_per_batch: 512
  max_kl: 0.03
  lam: 0.98
  vf_stepsize: 0.001
