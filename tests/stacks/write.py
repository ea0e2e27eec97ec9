"""Writes the folder `current` or `legacy` beside this file, on the stack of that name, for the other one to read."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from baselines_imit import run
from baselines_imit.common import tf_util
from baselines_imit.runtime.gym import IS_OLD_GYM

if __name__ == "__main__":
    folder = Path(__file__).with_name("legacy" if IS_OLD_GYM else "current")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as logs, tf_util.single_threaded_session():
        flags = "--alg=trpo_mpi --env=Hopper-v2 --max_iters=2 --num_hidden=8 --num_eval=0"
        model = run.main([*flags.split(), f"--log_path={logs}"])
        for name in ("model-1", "rms-1"):
            shutil.copy(Path(logs, name), folder)
        tf_util.save_variables(folder / "variables", model.agent.trainable("pi/logstd"))
        obs, ob_rms = np.random.RandomState(0).randn(8, 11), model.get_vec_normalize_env().ob_rms
        logstd = model.agent.variables.read()["pi/logstd"]
        np.savez(folder / "expected.npz", obs=obs, actions=model.predict(obs)[0], var=ob_rms.var, logstd=logstd)
