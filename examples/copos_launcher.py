"""A COPOS launcher that measures the first policy's entropy, and plans to lose twice that much over the run.

python run.py exec examples/copos_launcher.py --env=Hopper-v2 --num_timesteps=1e6 --log_path=log/copos
"""

import baselines.common.tf_util as U
import numpy as np
import tensorflow as tf
from baselines import logger, run
from baselines.common.cmd_util import common_arg_parser
from baselines.common.input import observation_placeholder
from baselines.common.policies import build_policy


def initial_entropy(env, network):
    ob = observation_placeholder(env.observation_space)
    with tf.variable_scope("tmp_pi"):
        pi = build_policy(env, network, value_network="copy", copos=True)(observ_placeholder=ob)
    session = tf.get_default_session()
    session.run(tf.global_variables_initializer())
    return session.run(pi.pd.entropy(), {pi.X: np.zeros((1, *env.observation_space.shape))}).item()


def main():
    args, unknown = common_arg_parser().parse_known_args()
    run.configure_logger(args.log_path)
    kwargs = {
        **run.get_learn_function_defaults("copos", run.get_env_type(args)[0]),
        **run.parse_cmdline_kwargs(unknown),
    }
    env = run.build_env(args, normalize_ob=False)

    U.single_threaded_session().__enter__()
    entropy = initial_entropy(env, kwargs["network"])
    kwargs["beta"] = 2 * entropy / (args.num_timesteps / kwargs["timesteps_per_batch"])
    logger.log(f"initial entropy: {entropy}, beta: {kwargs['beta']}")
    run.get_learn_function("copos")(env=env, seed=args.seed, total_timesteps=int(args.num_timesteps), **kwargs)


if __name__ == "__main__":
    main()
