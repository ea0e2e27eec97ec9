"""CPU time of a task's step, over the physics floor.

    python benchmarks/tasks.py [--episodes N] [ID ...]

The shipped expert's actions are replayed through `envs.make(ID).step`, and then from the same start with bare
`mj_step` calls. The two take turns, episode by episode, because a shared machine's speed drifts.
"""

from __future__ import annotations

import argparse
import time

import numpy as np

from baselines_imit import envs, load_policy
from baselines_imit.demos import rollout
from baselines_imit.demos.files import DATA
from baselines_imit.runtime.mujoco import mujoco


def measure(env_id: str, episodes: int) -> np.ndarray:
    """[episodes, 2]: microseconds for each step of the task, and of the floor."""
    env, policy, rows = envs.make(env_id), load_policy(DATA / env_id / "expert"), []
    task = env.unwrapped
    model, data, ctrl, frames, mj_step, step = (
        task.model,
        task.data,
        task.data.ctrl,
        task.frame_skip,
        mujoco.mj_step,
        env.step,
    )
    for seed in range(episodes):
        episode = rollout.run_episode(policy, env, seed)
        actions, seconds = list(episode.acts), []
        for bare in (False, True):
            env.seed(seed)
            env.reset()
            start = time.process_time()
            if bare:
                for action in actions:
                    ctrl[:] = action
                    mj_step(model, data, frames)
            else:
                for action in actions:
                    step(action)
            seconds.append(time.process_time() - start)
            assert np.array_equal(task.observe(), episode.obs[-1]), "the replay left the episode's states"
        rows.append(1e6 * np.array(seconds) / len(actions))
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ids", nargs="*", default=["Hopper-v2", "Walker2d-v2", "HalfCheetah-v2", "Ant-v2"])
    parser.add_argument("--episodes", type=int, default=20)
    args = parser.parse_args()
    for env_id in args.ids:
        ours, floor = measure(env_id, args.episodes).T
        low, high = np.percentile(ours / floor, [25, 75])
        print(
            f"{env_id:16} {ours.mean():4.0f} us a step, floor {floor.mean():3.0f} us: "
            f"{ours.sum() / floor.sum():.2f} times (quartiles {low:.2f}, {high:.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
