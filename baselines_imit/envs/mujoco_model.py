"""Loads gym's MuJoCo models and corrects them, by rule, to the physics of MuJoCo 2.1 that the -v2 tasks ran on."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import model_folder
from baselines_imit.runtime.imports import quietly
from baselines_imit.runtime.mujoco import adds_margins, mujoco
from baselines_imit.storage.files import user_path


def load_model(filename: str) -> Any:
    """`filename` names one of gym's models, or else is the path of a user's own variant of one."""
    path = model_folder() / filename
    path = path if path.is_file() else user_path(filename)
    try:
        root = ElementTree.fromstring(re.sub(rb"([\d.]+)/2\b", _halve, path.read_bytes()))  # gym 0.15 has "0.13/2"
        for compiler in root.iter("compiler"):
            compiler.set("autolimits", "true")  # or MuJoCo 2.3 refuses a range with no `limited`
        with quietly():  # HalfCheetah's model uses a deprecated attribute
            model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))
    except (OSError, ValueError, ElementTree.ParseError) as error:
        reason = " ".join(str(error).split())
        raise UserError(f"Cannot load the MuJoCo model {path} ({reason}). Check xml_file.") from None
    _check_rules_apply(root, model, path)
    default_density = _number(root, "default/geom", "density") or 1000.0
    for body, element in enumerate(root.iter("body"), 1):
        densities = [float(geom.get("density", default_density)) for geom in element.findall("geom")]
        if densities:
            _weigh(model, body, densities)
    total_mass = _number(root, "compiler", "settotalmass")
    if total_mass is not None:
        mujoco.mj_setTotalmass(model, total_mass)
    if adds_margins():
        model.geom_margin[:] /= 2
    for unused in ("mjDSBL_ISLAND", "mjDSBL_MIDPHASE", "mjDSBL_SENSOR"):  # they cost time and change no result
        model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, unused, 0))
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def _check_rules_apply(root: ElementTree.Element, model: Any, path: Path) -> None:
    """The old masses are known for bodies of spheres and capsules whose mass follows from their density."""
    solids = [int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CAPSULE)]
    other_masses = (".//include", ".//inertial", ".//geom[@mass]", "default//default/geom[@density]")
    has_other_shapes = not np.isin(model.geom_type[model.geom_bodyid > 0], solids).all()
    if has_other_shapes or any(root.find(pattern) is not None for pattern in other_masses):
        raise UserError(
            f"The model {path} cannot be given MuJoCo 2.1's masses: it must be one file, with bodies of spheres and "
            "capsules that have a density and no mass or inertial of their own. Give it to gymnasium's -v5 task."
        )


def _halve(match: Any) -> bytes:
    return str(float(match[1]) / 2).encode()


def _number(root: ElementTree.Element, path: str, attribute: str) -> float | None:
    return next((float(it.attrib[attribute]) for it in root.findall(f"{path}[@{attribute}]")), None)


def _solid(model: Any, geom: int, density: float) -> tuple[float, np.ndarray]:
    """Mass and principal moments. MuJoCo 2.1 took a capsule of radius r and half-length h for a cylinder of 2h + r."""
    radius, half_length = model.geom_size[geom, :2]
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SPHERE:
        mass = density * 4 / 3 * math.pi * radius**3
        return mass, np.full(3, 0.4 * mass * radius**2)
    length = 2 * half_length + radius
    mass = density * math.pi * radius**2 * length
    across = (3 * radius**2 + length**2) / 12
    return mass, mass * np.array([across, across, radius**2 / 2])


def _weigh(model: Any, body: int, densities: list[float]) -> None:
    geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
    if len(geoms) == 1:  # the body's inertial frame is the geom's already
        model.body_mass[body], model.body_inertia[body] = _solid(model, geoms[0], densities[0])
        return
    masses, moments = zip(*[_solid(model, geom, density) for geom, density in zip(geoms, densities)])
    centre = np.average(model.geom_pos[geoms], axis=0, weights=masses)
    tensor, rotation = np.zeros((3, 3)), np.zeros((3, 3))
    for geom, mass, moment in zip(geoms, masses, moments):
        mujoco.mju_quat2Mat(rotation.ravel(), model.geom_quat[geom])
        offset = model.geom_pos[geom] - centre
        tensor += rotation * moment @ rotation.T + mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    model.body_inertia[body], axes = np.linalg.eigh(tensor)
    mujoco.mju_mat2Quat(model.body_iquat[body], (axes * np.sign(np.linalg.det(axes))).flatten())
    model.body_mass[body], model.body_ipos[body] = sum(masses), centre
    model.body_sameframe[body] = model.geom_sameframe[geoms] = 0  # short cuts that held for the frame before
