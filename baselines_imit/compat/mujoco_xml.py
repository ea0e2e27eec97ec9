"""Loads a fork's own MuJoCo model, with the physics of the -v2 tasks where the rules for those apply to it."""

from __future__ import annotations

import functools
import sys
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from baselines_imit.envs.mujoco_model import load_model
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import model_folder
from baselines_imit.runtime.mujoco import adds_margins, mujoco

_ORIENTATIONS = {"quat", "axisangle", "euler", "xyaxes", "zaxis"}


def load_own_model(model_path: str) -> Any:
    path = model_folder() / model_path
    try:
        root = ElementTree.parse(path).getroot()
        for compiler in root.findall("compiler[@coordinate='global']"):  # which MuJoCo has dropped
            del compiler.attrib["coordinate"]
            _make_local(root.findall("worldbody")[0], np.zeros(3))
        model = _corrected(root) if _follows_the_rules(root) else _uncorrected(root, path)
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise UserError(f"Cannot load the MuJoCo model {path}: {error}") from None
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    return model


def _numbers(text: str) -> np.ndarray:
    """gym's own models write a half as '0.13/2'."""
    return np.array([functools.reduce(np.divide, map(float, word.split("/"))) for word in text.split()])


def _make_local(body: ElementTree.Element, origin: np.ndarray) -> None:
    for child in body:
        if child.tag == "body" and ("pos" not in child.attrib or _ORIENTATIONS & set(child.attrib)):
            raise ValueError("with coordinate='global', each body needs a pos and no orientation. Make them local.")
        if child.tag == "body":
            _make_local(child, _numbers(child.attrib["pos"]))
        for name in {"pos", "fromto"} & set(child.attrib):
            points = _numbers(child.attrib[name]).reshape(-1, 3) - origin
            child.set(name, " ".join(map(repr, points.ravel().tolist())))


def _follows_the_rules(root: ElementTree.Element) -> bool:
    """One file, whose bodies are spheres and capsules of one density."""
    default = root.find("default/geom")
    usual = "sphere" if default is None else default.get("type", "sphere")
    others = (".//*[@file]", ".//inertial", ".//geom[@mass]", "default/default", "worldbody//geom[@density]")
    bodies = [[geom.get("type", usual) for geom in body.findall("geom")] for body in root.iter("body")]
    are_simple = all(kinds and set(kinds) <= {"sphere", "capsule"} for kinds in bodies)
    return are_simple and all(root.find(pattern) is None for pattern in others)


def _corrected(root: ElementTree.Element) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".xml") as file:
        ElementTree.ElementTree(root).write(file.name)
        return load_model(file.name)


def _uncorrected(root: ElementTree.Element, path: Path) -> Any:
    compiler = next(root.iter("compiler"), None)
    compiler = ElementTree.SubElement(root, "compiler") if compiler is None else compiler
    compiler.set("autolimits", "true")
    for element, name in [
        (compiler, "meshdir"),
        (compiler, "texturedir"),
        *((it, "file") for it in root.iter("include")),
    ]:
        element.set(name, str(path.parent / element.get(name, "")))
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))
    if adds_margins():
        model.geom_margin[:] /= 2
    if np.any(model.geom_type[model.geom_bodyid > 0] == int(mujoco.mjtGeom.mjGEOM_CAPSULE)):
        _say_once(f"{path} is more than spheres and capsules of one density, so its capsules get today's masses.")
    return model


@functools.lru_cache(maxsize=None)
def _say_once(text: str) -> None:
    if mpi.launcher_rank() == 0:
        print(f"{text} MuJoCo 2.1 made them a few per cent lighter.", file=sys.stderr)
