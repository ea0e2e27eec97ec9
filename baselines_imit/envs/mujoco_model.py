"""Loads gym's MuJoCo models and corrects them, by rule, to the physics of MuJoCo 2.1 that the -v2 tasks ran on."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from baselines_imit.core.gym import model_folder
from baselines_imit.core.mujoco import adds_margins, mujoco

DENSITY = 1000.0


def load_model(filename: str) -> Any:
    xml = (model_folder() / filename).read_text()
    xml = re.sub(r"([\d.]+)/2\b", lambda match: str(float(match[1]) / 2), xml)  # gym 0.15 writes "0.13/2"
    model = mujoco.MjModel.from_xml_string(xml)
    _weigh_capsules_as_cylinders(model)
    if adds_margins():
        model.geom_margin[:] /= 2
    for unused in ("mjDSBL_ISLAND", "mjDSBL_MIDPHASE", "mjDSBL_SENSOR"):  # they cost time and change no result
        model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, unused, 0))
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def _weigh_capsules_as_cylinders(model: Any) -> None:
    """MuJoCo 2.1 took a capsule of radius r and half-length h for a solid cylinder of length 2h + r."""
    for body in range(1, model.nbody):
        geom = model.body_geomadr[body]
        if model.body_geomnum[body] != 1 or model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_CAPSULE:
            raise NotImplementedError("the old inertia is computed only for bodies that are one capsule")
        radius, half_length = model.geom_size[geom, :2]
        length = 2 * half_length + radius
        mass = DENSITY * math.pi * radius**2 * length
        across = (3 * radius**2 + length**2) / 12
        model.body_mass[body] = mass
        model.body_inertia[body] = mass * np.array([across, across, radius**2 / 2])  # in the capsule's own frame
