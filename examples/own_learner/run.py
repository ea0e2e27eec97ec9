"""A fork with a learner of its own, which it finds by replacing `run.get_alg_module`.

python run.py exec examples/own_learner/run.py --alg=npg --env=CartPole-v1 --num_timesteps=2e4 --log_path=log/npg
"""

from baselines import run
from baselines.common.cmd_util import common_arg_parser


def get_alg_module(alg, submodule=None):
    return run.import_module(f"{alg}.{submodule or alg}")


if __name__ == "__main__":
    run.get_alg_module = get_alg_module
    args, unknown = common_arg_parser().parse_known_args()
    run.configure_logger(args.log_path)
    run.train(args, run.parse_cmdline_kwargs(unknown))
