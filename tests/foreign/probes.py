"""What the scripts that write the models in models/ share with the tests that read them."""

import gzip

import numpy as np

STEPS, ENVS = 6, 4  # of observations, which recurrent policies see one step after another


def observations(space):
    """[STEPS, ENVS, ...], the same in every version of NumPy."""
    rng = np.random.RandomState(0)
    if hasattr(space, "spaces"):
        return {key: observations(part) for key, part in space.spaces.items()}
    if hasattr(space, "n"):
        return rng.randint(space.n, size=(STEPS, ENVS))
    if space.dtype == np.uint8:
        return rng.randint(256, size=(STEPS, ENVS, *space.shape)).astype(np.uint8)
    return rng.normal(0, 3, (STEPS, ENVS, *space.shape)).astype(np.float32)


def at_step(obs, step):
    return {key: part[step] for key, part in obs.items()} if isinstance(obs, dict) else obs[step]


def episode_starts(step):
    """Env k starts a new episode at step 2 * k."""
    return 2 * np.arange(ENVS) == step


def weights(rng, shape, inputs):
    """Random numbers that repeat, so that a convolutional network compresses to a few kilobytes."""
    values = rng.normal(size=53)
    values = (values - values.mean()) / np.sqrt(inputs)
    return np.resize(values, int(np.prod(shape))).reshape(shape).astype(np.float32)


def write_compressed(path, data):
    with gzip.GzipFile(str(path), "wb", mtime=0) as file:
        file.write(data)
