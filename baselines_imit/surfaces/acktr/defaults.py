from baselines_imit.algorithms.stable_baselines import acktr_mujoco as mujoco

__all__ = ["mujoco"]
