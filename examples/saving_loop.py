"""A learner used as a generator. The loop saves `model-<i>`, and pickles the env's statistics as `rms-<i>`.

python run.py exec examples/saving_loop.py --alg=ppo2 --env=Hopper-v2 --num_timesteps=1e5 --log_path=log/loop
"""

import os
import pickle

from baselines import logger
from baselines.common.cmd_util import common_arg_parser
from baselines.run import (
    build_env,
    configure_logger,
    get_env_type,
    get_learn_function,
    get_learn_function_defaults,
    parse_cmdline_kwargs,
)


def main():
    args, unknown = common_arg_parser().parse_known_args()
    configure_logger(args.log_path)
    env_type, env_id = get_env_type(args)
    env = build_env(args, normalize_ob=True, normalize_ret=True)

    policies = get_learn_function(args.alg)(
        env=env,
        env_id=env_id,
        make_eval_env=lambda: build_env(args, normalize_ob=True, is_eval=True),
        seed=args.seed,
        total_timesteps=int(args.num_timesteps),
        **{**get_learn_function_defaults(args.alg, env_type), **parse_cmdline_kwargs(unknown)},
    )
    for i, policy in enumerate(policies):
        policy.save(os.path.join(logger.get_dir(), f"model-{i}"))
        with open(os.path.join(logger.get_dir(), f"rms-{i}"), "wb") as file:
            pickle.dump((env.ob_rms, env.ret_rms), file)
    env.close()


if __name__ == "__main__":
    main()
