"""Loads a fork's own MuJoCo model: with what today's MuJoCo no longer reads rewritten, and MuJoCo 2.1's masses."""

from __future__ import annotations

import copy
import functools
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from baselines_imit.compat.mujoco_fields import mark_as_own
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import model_folder
from baselines_imit.runtime.imports import quietly
from baselines_imit.runtime.mujoco import adds_margins, mujoco

__all__ = ["load_own_model"]

_ORIENTATIONS = {"quat", "axisangle", "euler", "xyaxes", "zaxis"}
# Attributes that are gone, and that changed no simulation.
_IDLE = {"quality": ["numarrows"], "option": ["apirate"], "flag": ["sensornoise"]}


def load_own_model(model_path: str) -> Any:
    """`model_path` is an absolute path, or the name of one of gym's models."""
    path = model_folder() / model_path
    try:
        root = _with_includes(ElementTree.parse(path).getroot(), path.parent)
        _modernise(root, path.parent)
        only_pairs_collide = _take_collision_option(root)
        model = _with_old_masses(root, path)
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise UserError(f"Cannot load the MuJoCo model {path}: {error}") from None
    if only_pairs_collide:
        model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, "mjDSBL_MIDPHASE", 0))  # which caches the masks
        model.geom_contype[:] = model.geom_conaffinity[:] = 0
    if adds_margins():
        model.geom_margin[:] /= 2
    mark_as_own(model)
    return model


def _with_includes(parent: Element, folder: Path, chain: tuple[str, ...] = ()) -> Element:
    """Each <include> is replaced by its file's contents. All paths start from the first file's folder."""
    children = []
    for child in parent:
        name = child.get("file", "")
        if child.tag != "include":
            children.append(_with_includes(child, folder, chain))
        elif name in chain:
            raise ValueError(f"{name} includes itself.")
        else:
            children.extend(_with_includes(ElementTree.parse(folder / name).getroot(), folder, (*chain, name)))
    parent[:] = children
    return parent


def _modernise(root: Element, folder: Path) -> None:
    settings = {name: value for it in root.findall("compiler") for name, value in it.attrib.items()}
    for compiler in root.findall("compiler"):
        root.remove(compiler)
    if settings.pop("coordinate", "local") == "global":
        for world in root.findall("worldbody"):
            _make_local(world, np.zeros(3))
    for name in ("meshdir", "texturedir"):
        settings[name] = str(folder / settings.get(name, settings.get("assetdir", "")))
    root.insert(0, Element("compiler", settings, autolimits="true"))
    outermost_classes = {default.attrib.pop("class", None) for default in root.findall("default")}
    for element in root.iter():
        for name in _IDLE.get(element.tag, ()):
            element.attrib.pop(name, None)
        for name, value in element.attrib.items():
            if name in ("class", "childclass") and value in outermost_classes:
                element.set(name, "main")
            elif name in ("pos", "size", "fromto") and "/" in value:
                element.set(name, _text(_numbers(value)))


def _take_collision_option(root: Element) -> bool:
    """Removes it, and says whether only the listed pairs of geoms collide, as in gym's swimmer."""
    kinds = [option.attrib.pop("collision") for option in root.findall("option[@collision]")]
    if kinds[-1:] == ["dynamic"]:  # the listed pairs do not
        for contact in root.findall("contact"):
            contact[:] = [it for it in contact if it.tag != "pair"]
    return kinds[-1:] == ["predefined"]


def _numbers(text: str) -> np.ndarray:
    """gym's own models write a half as '0.13/2'."""
    return np.array([functools.reduce(np.divide, map(float, word.split("/"))) for word in text.split()])


def _text(numbers: Any) -> str:
    return " ".join(map(repr, np.ravel(numbers).tolist()))


def _make_local(body: Element, origin: np.ndarray) -> None:
    for child in body:
        if child.tag == "body" and ("pos" not in child.attrib or _ORIENTATIONS & set(child.attrib)):
            raise ValueError("with coordinate='global', each body needs a pos and no orientation. Make them local.")
        if child.tag == "body":
            _make_local(child, _numbers(child.attrib["pos"]))
        for name in {"pos", "fromto"} & set(child.attrib):
            child.set(name, _text(_numbers(child.attrib[name]).reshape(-1, 3) - origin))


def _compiled(root: Element) -> Any:
    with quietly():  # old models use deprecated attributes
        return mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))


def _with_old_masses(root: Element, path: Path) -> Any:
    """MuJoCo 2.1 weighed a capsule as a cylinder, so each body gets the inertia that it has with cylinders."""
    model = _compiled(root)
    capsules = np.flatnonzero((model.geom_type == int(mujoco.mjtGeom.mjGEOM_CAPSULE)) & (model.geom_bodyid > 0))
    if len(capsules) == 0:
        return model
    bodies = _bodies(root)
    if [len(body.findall("geom")) for body in bodies] != model.body_geomnum[1:].tolist():
        _say_once(f"{path} generates or merges bodies, so its capsules get today's masses.")
        return model
    weighed = _compiled(_with_cylinders(root, model, capsules))
    for number, body in enumerate(bodies, 1):
        if weighed.body_mass[number] > 0:
            # A lone capsule keeps its own axes. A fluid's drag depends on them.
            axes = (model if model.body_geomnum[number] == 1 else weighed).body_iquat[number]
            values = weighed.body_mass[number], weighed.body_ipos[number], weighed.body_inertia[number], axes
            body[:] = [it for it in body if it.tag != "inertial"]
            body.append(Element("inertial", dict(zip(("mass", "pos", "diaginertia", "quat"), map(_text, values)))))
    root[0].set("inertiafromgeom", "auto")
    return _compiled(root)


def _bodies(root: Element) -> list[Element]:
    """In the order of their numbers, without the world."""
    return [body for world in root.findall("worldbody") for body in world.iter("body")]


def _with_cylinders(root: Element, model: Any, capsules: np.ndarray) -> Element:
    """A copy in which each capsule of radius r and half-length h is a cylinder of length 2h + r."""
    twin = copy.deepcopy(root)
    geoms = [geom for body in _bodies(twin) for geom in body.findall("geom")]
    for number in capsules:
        radius, half_length = model.geom_size[number, :2]
        to_end = np.zeros(3)
        mujoco.mju_rotVecQuat(to_end, np.array([0, 0, half_length + radius / 2]), model.geom_quat[number])
        geom = geoms[number - model.body_geomnum[0]]
        for name in _ORIENTATIONS:
            geom.attrib.pop(name, None)
        ends = model.geom_pos[number] - to_end, model.geom_pos[number] + to_end
        geom.attrib.update(type="cylinder", pos="0 0 0", size=_text(radius), fromto=_text(ends))
    return twin


@functools.lru_cache(maxsize=None)
def _say_once(text: str) -> None:
    if mpi.launcher_rank() == 0:
        print(f"{text} MuJoCo 2.1 made them a few per cent lighter.", file=sys.stderr)
