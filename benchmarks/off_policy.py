"""CPU time for each env step of the off-policy learners, beside stable-baselines3, SBX and their own floor.

    python benchmarks/off_policy.py [--rounds N] [--case I] [--peer-python PATH] [--json]

All take one gradient step for each env step, in runs of 50, on one core, with equal networks and minibatches. In each
round ours and then each peer train for a stretch, so that a drift of the machine's speed falls on all alike. The floor
is the bare env steps, and the compiled gradient steps on minibatches that are ready. Start-up is left out.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from typing import Any, Callable, Tuple

import numpy as np

from baselines_imit import envs, logger, registry

# The learner, the task, the width of both layers, the minibatch, and whether the peers run too.
Case = Tuple[str, str, int, int, bool]
CASES = [
    ("sac", "Hopper-v2", 64, 128, True),
    ("deepq", "CartPole-v1", 64, 32, True),
    ("sac", "Hopper-v2", 256, 256, False),
]
PEERS = {"stable-baselines3": "stable_baselines3", "sbx": "sbx"}  # and their modules
PERIOD, STRETCH = 50, 250


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ours(alg: str, task: str, width: int, minibatch: int) -> Any:
    """The learner, with a budget for which it compiles."""
    settings = dict(batch_size=minibatch, train_freq=PERIOD, gradient_steps=PERIOD, timesteps_per_batch=STRETCH)
    settings.update(seed=0, learning_starts=0, total_timesteps=10**6)
    network = f"mlp(num_hidden={width}, activation='relu')"
    plain_dqn = {"hiddens": [], "dueling": False, "double_q": False} if alg == "deepq" else {}
    module = registry.get_alg_module(alg)
    return module.make_learner(
        envs.make(task), module.Settings.from_kwargs(dict(network=network, **settings, **plain_dqn))
    )


def floor_of(learner: Any, task: str) -> Callable[[], None]:
    """A stretch of the simulator alone, under the first actions in the buffer, and of gradient steps."""
    task_env, steps = envs.make(task), learner.gradient_steps
    actions = learner.replay.columns["acts"][:STRETCH]
    shapes = [(PERIOD, *it.shape.as_list()) for it in steps.inputs]
    arrays = [np.random.default_rng(0).random(shape).astype(np.float32) for shape in shapes]
    bare = task_env.unwrapped
    ends = learner.replay.columns["terminated"][:STRETCH]

    def run() -> None:
        bare.reset()
        for action, ended in zip(actions, ends):
            if hasattr(bare, "frame_skip"):
                bare.do_simulation(action, bare.frame_skip)
            else:
                ended = bare.step(action)[2]
            if ended:
                bare.reset()
        for _ in range(STRETCH // PERIOD):
            steps.run(arrays, 1.0, compile=True)

    return run


def serve_peer(peer: str, alg: str, task: str, width: int, minibatch: int) -> None:
    """In the peer's environment: answers each line on standard input with the seconds of one more stretch."""
    if hasattr(os, "sched_setaffinity"):  # JAX starts a thread for each core that it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    import gymnasium
    import torch
    from peers.train import for_gymnasium

    library = importlib.import_module(PEERS[peer])
    torch.set_num_threads(1)
    model_class, env = (library.SAC, for_gymnasium()) if alg == "sac" else (library.DQN, gymnasium.make(task))
    settings = dict(batch_size=minibatch, train_freq=PERIOD, gradient_steps=PERIOD, learning_starts=0, device="cpu")
    model = model_class("MlpPolicy", env, policy_kwargs={"net_arch": [width, width]}, **settings)

    def stretch() -> None:
        model.learn(STRETCH, reset_num_timesteps=False)
        model.predict(model.observation_space.sample(), deterministic=True)  # waits for JAX's last gradient steps

    stretch()
    for _ in sys.stdin:
        print(seconds_of(stretch), flush=True)


def start_peer(peer: str, case: Case, python: str | None) -> subprocess.Popen:
    import compare

    command = [python or compare.python_of(peer), __file__, "--serve", json.dumps([peer, *case[:4]])]
    return subprocess.Popen(
        command, env=compare.PEERS_ENVIRONMENT, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )


def measure(case: Case, rounds: int, peer_python: str | None) -> dict[str, Any]:
    """The medians over the rounds, in microseconds for each env step, and of the ratios."""
    alg, task, width, minibatch, has_peers = case
    peers = {name: start_peer(name, case, peer_python) for name in PEERS if has_peers}
    learner = ours(alg, task, width, minibatch)
    iterations = learner.iterate()
    next(iterations)
    floor = floor_of(learner, task)

    times: dict[str, list[float]] = {name: [] for name in ("ours", "floor", *peers)}
    for _ in range(rounds):
        times["ours"].append(seconds_of(lambda: next(iterations)))
        state = learner.gradient_steps.state(), learner.agent.state()
        times["floor"].append(seconds_of(floor))
        learner.gradient_steps.restore(state[0])
        learner.agent.restore(state[1])
        for name, peer in peers.items():
            print(file=peer.stdin, flush=True)
            times[name].append(float(peer.stdout.readline()))
    for peer in peers.values():
        peer.communicate()
    iterations.close()

    row = {name: round(1e6 * float(np.median(it)) / STRETCH) for name, it in times.items()}
    for above, below in [("ours", "floor"), *[(name, "ours") for name in peers]]:
        row[f"{above} / {below}"] = round(float(np.median(np.divide(times[above], times[below]))), 2)
    return {"alg": alg, "task": task, "layers": f"2 x {width}", "minibatch": minibatch, **row}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--peer-python", help="A Python that has both peers and mujoco. By default each gets its own.")
    parser.add_argument("--case", type=int, choices=range(len(CASES)), help="Only this one, counted from 0.")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--serve", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve_peer(*args.serve)
        return
    logger.Logger.CURRENT = logger.Logger(None, [])
    for case in CASES if args.case is None else [CASES[args.case]]:
        row = measure(case, args.rounds, args.peer_python)
        print(
            json.dumps(row) if args.json else ", ".join(f"{name}: {value}" for name, value in row.items()), flush=True
        )


if __name__ == "__main__":
    main()
