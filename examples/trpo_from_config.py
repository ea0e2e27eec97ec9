"""`trpo_mpi.learn` with its settings in a file, a configured logger, and the caller's own session.

mpirun -np 2 python run.py exec examples/trpo_from_config.py examples/trpo_config.yaml
"""

import sys

import gym
import tensorflow as tf
import yaml
from baselines import logger
from baselines.common.models import mlp
from baselines.trpo_mpi import trpo_mpi
from mpi4py import MPI


def main(config_path):
    with open(config_path) as file:
        config = yaml.safe_load(file)
    rank = MPI.COMM_WORLD.Get_rank()
    logger.configure(config["log_dir"], format_strs=["stdout", "csv"] if rank == 0 else [])

    env = gym.make(config["env"])
    env.seed(config["seed"] + 10000 * rank)
    with tf.Session():
        network = mlp(activation=tf.nn.relu, **config["network"])
        policy = trpo_mpi.learn(network=network, env=env, seed=config["seed"], **config["learn"])
        if rank == 0:
            policy.save(f"{config['log_dir']}/policy")


if __name__ == "__main__":
    main(sys.argv[1])
