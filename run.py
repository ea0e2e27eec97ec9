"""python run.py --alg=gail --env=Hopper-v2. `from run import build_env` and the like work too."""

from baselines_imit.run import *  # noqa: F403
from baselines_imit.run import cli

if __name__ == "__main__":
    cli()
