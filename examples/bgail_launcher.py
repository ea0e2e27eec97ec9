"""A launcher in the style of wsjeon/BGAIL: one learner for both names, defaults with a suffix, and a plain env.

python run.py exec examples/bgail_launcher.py --alg=gail --env=Hopper-v1 --max_iters=100
"""

import os

import gym
from baselines import bench, logger, run
from baselines.common.cmd_util import arg_parser, parse_unknown_args


def build_env(env_id, seed):
    env = gym.make(env_id)
    env.seed(seed)
    return bench.Monitor(env, os.path.join(logger.get_dir(), "0"), allow_early_resets=True)


def main():
    parser = arg_parser()
    parser.add_argument("--env", default="Hopper-v1")
    parser.add_argument("--alg", default="bgail", choices=["bgail", "gail"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save_path", default="outputs")
    args, unknown = parser.parse_known_args()
    logger.configure(args.save_path)

    env_type, env_id = run.get_env_type(args.env)
    kwargs = run.get_learn_function_defaults("bgail", env_type + ("_gail" if args.alg == "gail" else ""))
    kwargs.update({name: run.parse(text) for name, text in parse_unknown_args(unknown).items()})
    logger.info(f"{args.alg} with {kwargs['num_particles']} particle(s)")
    learn = run.get_learn_function("bgail")
    learn(env=build_env(env_id, args.seed), seed=args.seed, save_path=args.save_path, **kwargs)


if __name__ == "__main__":
    main()
