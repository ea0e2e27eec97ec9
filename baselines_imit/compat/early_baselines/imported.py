"""Forks import names from a module that had itself only imported them, as `AbstractEnvRunner` from `ppo2.ppo2`."""

from __future__ import annotations

__all__ = ["IMPORTED", "LAYERS"]

_COMMON = "baselines_imit.common"

LAYERS = f"{_COMMON}.layers:batch_to_seq check_shape conv conv_to_fc fc lnlstm lstm sample seq_to_batch"
_SHARED = [
    "baselines_imit:logger",
    f"{_COMMON}:Dataset colorize explained_variance fmt_row set_global_seeds zipsame",
    f"{_COMMON}.a2c_util:EpisodeStats Scheduler cat_entropy discount_with_dones find_trainable_variables make_path mse",
    f"{_COMMON}.cg:cg",
    f"{_COMMON}.distributions:make_pdtype",
    f"{_COMMON}.mpi_adam:MpiAdam",
    f"{_COMMON}.mpi_adam_optimizer:MpiAdamOptimizer",
    f"{_COMMON}.mpi_moments:mpi_moments",
    f"{_COMMON}.mpi_running_mean_std:RunningMeanStd",
    f"{_COMMON}.mpi_util:sync_from_root",
    f"{_COMMON}.policies:build_policy",
    f"{_COMMON}.runners:AbstractEnvRunner",
    f"{_COMMON}.schedules:LinearSchedule",
    f"{_COMMON}.tf_util:get_session initialize load_state load_variables save_state save_variables",
    "baselines_imit.ppo2.own_model:safemean",
]
_ENVS = [
    f"{_COMMON}.atari_wrappers:make_atari wrap_deepmind",
    f"{_COMMON}.retro_wrappers:RewardScaler",
    f"{_COMMON}.vec_env:DummyVecEnv SubprocVecEnv VecFrameStack VecNormalize VecVideoRecorder",
    f"{_COMMON}.wrappers:ClipActionsWrapper",
]
_DEEPQ = [
    "baselines_imit.deepq.models:build_q_func",
    "baselines_imit.deepq.replay_buffer:PrioritizedReplayBuffer ReplayBuffer",
    "baselines_imit.deepq.utils:BatchInput ObservationInput",
]
_DDPG = [
    "baselines_imit.ddpg.memory:Memory",
    "baselines_imit.ddpg.models:Actor Critic",
    "baselines_imit.ddpg.noise:AdaptiveParamNoiseSpec NormalActionNoise OrnsteinUhlenbeckActionNoise",
]
_GAIL = ["baselines_imit.gail.adversary:TransitionClassifier", "baselines_imit.gail.dataset.mujoco_dset:Mujoco_Dset"]
_WITH_THE_SHARED_ONES = (
    "a2c.a2c a2c.runner ddpg.ddpg_learner gail.trpo_mpi her.ddpg ppo1.cnn_policy ppo1.mlp_policy ppo1.pposgd_simple "
    "ppo2.model ppo2.ppo2 trpo_mpi.trpo_mpi"
)

# A module, and where the names that it imported are.
IMPORTED = {
    **dict.fromkeys(_WITH_THE_SHARED_ONES.split(), _SHARED),
    "acer.acer": [*_SHARED, "baselines_imit.acer.buffer:Buffer", "baselines_imit.acer.runner:Runner"],
    "acktr.acktr": [*_SHARED, "baselines_imit.a2c.runner:Runner"],
    "common.cmd_util": _ENVS,
    "common.models": [LAYERS],
    "common.plot_util": ["baselines_imit.logger:read_csv read_json"],
    "common.policies": [
        f"{_COMMON}:tf_util",
        f"{_COMMON}.tf_util:adjust_shape",
        f"{_COMMON}.models:get_network_builder",
    ],
    "ddpg.ddpg": [*_SHARED, *_DDPG],
    "deepq.deepq": [*_SHARED, *_DEEPQ],
    "deepq.replay_buffer": [f"{_COMMON}.segment_tree:MinSegmentTree SumSegmentTree"],
    "deepq.simple": [*_SHARED, *_DEEPQ],
    "gail.behavior_clone": [*_SHARED, *_GAIL],
    "gail.run_mujoco": [*_SHARED, *_GAIL],
    "her.her": [*_SHARED, "baselines_imit.her.rollout:RolloutWorker"],
    "results_plotter": ["baselines_imit.bench.monitor:load_results"],
    "run": [*_SHARED, *_ENVS, f"{_COMMON}.cmd_util:make_env make_vec_env"],
}
