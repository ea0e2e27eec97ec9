"""The functions of `baselines.run`, driven by a SimpleNamespace instead of a command line.

python run.py exec examples/namespace_arguments.py
"""

from types import SimpleNamespace

import numpy as np
from baselines import logger, run

args = SimpleNamespace(env="CartPole-v1", alg="ppo2", seed=0, num_env=4, reward_scale=1.0, gamestate=None)


def main():
    logger.configure("log/namespace_arguments")
    env_type, _ = run.get_env_type(args)
    kwargs = run.get_learn_function_defaults(args.alg, env_type)
    kwargs.update(network=run.get_default_network(env_type), nsteps=128, lr=2e-3)
    env = run.build_env(args)
    model = run.get_learn_function(args.alg)(env=env, seed=args.seed, total_timesteps=8192, **kwargs)

    obs, running, returns = env.reset(), np.ones(args.num_env, np.bool), np.zeros(args.num_env, np.float)
    while running.any():
        obs, rewards, dones, _ = env.step(model.step(obs)[0])
        returns += rewards * running
        running &= ~dones
    print(f"mean return: {returns.mean()}")


if __name__ == "__main__":
    main()
