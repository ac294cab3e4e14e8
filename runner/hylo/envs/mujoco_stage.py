"""Any MuJoCo model as a stage. It may run in a runtime: import only NumPy and MuJoCo."""

import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from hylo.core.environment import Floats
from hylo.core.stage import Goal, Part, Stage
from hylo.envs import solids

_KIND = mujoco.mjtGeom
_UNSET = (0.5, 0.5, 0.5, 1.0)  # a geom of this colour takes its material's
_ENDLESS = 500.0  # half the side of a plane that has no size
_TEXELS = 640  # a larger texture is thinned before it leaves the runtime
_VIEW = np.array([0.5, -0.75, 0.45])  # from the target to the eye
_TRACKING = (int(mujoco.mjtCamLight.mjCAMLIGHT_TRACK), int(mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM))

_last_parts: dict[tuple[int, int], list[Part]] = {}


def mujoco_stage(
    model: Any,
    data: Any,
    *,
    credit: str = "",
    eye: ArrayLike | None = None,
    target: ArrayLike | None = None,
    parts: Sequence[Part] | None = None,
    sites: Mapping[str, ArrayLike] | None = None,
    goal: Goal | None = None,
) -> Stage:
    """The stage of a MuJoCo episode that has just been reset. It only reads `model` and `data`.

    Args:
        model: the episode's `MjModel`.
        data: the `MjData` that its steps will advance.
        credit: who made the meshes, and their licence.
        eye: where the camera starts. By default it takes in the whole model.
        target: the point that it looks at. By default the model's centre, or the body that one of the model's
            cameras tracks, which it then follows.
        parts: what `mujoco_parts` gave, to choose the groups or to share the work between episodes.
        sites: places in the world for sites, by name, such as a goal that is only moved for rendering.
        goal: what the task must bring where.
    """
    bodies, now = model.nbody, np.empty((model.nbody + model.nsite, 7))
    placed = [(bodies + model.site(name).id, np.array(place)) for name, place in (sites or {}).items()]
    owners = model.site_bodyid.copy()

    def read(positions: Floats, turns: Floats, site_positions: Floats) -> Floats:
        now[:bodies, :3], now[:bodies, 3:] = positions, turns
        now[bodies:, :3], now[bodies:, 3:] = site_positions, turns.take(owners, 0)
        for row, place in placed:
            now[row, :3] = place
        return now

    # A reset need not have worked out where things are, and doing so in `data` could change the episode.
    spare = _spare_data(model)
    spare.qpos[:], spare.mocap_pos[:], spare.mocap_quat[:] = data.qpos, data.mocap_pos, data.mocap_quat
    mujoco.mj_kinematics(model, spare)
    first, live = (
        [read(spare.xpos, spare.xquat, spare.site_xpos).copy()],
        (data.xpos, data.xquat, data.site_xpos),
    )

    follow = None
    if target is None or eye is None:
        centre, radius = _bounds(model, spare)
        if target is None:
            tracked = model.cam_bodyid[np.isin(model.cam_mode, _TRACKING) & (model.cam_bodyid > 0)]
            follow = next((int(body) for body in tracked if model.body_parentid[body] == 0), None)
            target = centre
        if eye is None:
            eye = np.asarray(target) + radius * (2.3 if follow is None else 4) * _VIEW  # room to jump
    parts = _usual_parts(model) if parts is None else parts
    return Stage(parts, lambda: first.pop() if first else read(*live), eye, target, follow, credit, goal)


def mujoco_parts(model: Any, groups: Collection[int] = (0, 1, 2)) -> list[Part]:
    """A MuJoCo model's visible geoms and sites. Skins, flexes and tendons are left out.

    Args:
        model: an `MjModel`.
        groups: the geom and site groups to show; by default those that MuJoCo's viewer shows.
    """
    parts, images = [], dict[int, Any]()
    for kind, count in (("geom", model.ngeom), ("site", model.nsite)):
        for number in range(count):
            thing = getattr(model, kind)(number)
            material, rgba = int(thing.matid[0]), thing.rgba
            if material >= 0 and tuple(rgba) == _UNSET:
                rgba = model.mat_rgba[material]
            if thing.group[0] not in groups or rgba[3] <= 0:
                continue
            looks = _shape(model, thing) | _texture(model, material, thing, images)
            if "texture" not in looks or looks.pop("cube"):
                looks.pop("uv", None)
            # A site has a pose of its own, since many simulators move one to mark a goal.
            body, position = (model.nbody + number, 0) if kind == "site" else (thing.bodyid[0], thing.pos)
            place = {"position": position + np.zeros(3), "quaternion": thing.quat.copy()}
            parts.append(Part(int(body), rgba=rgba.copy(), **place, **looks))
    return parts


def _usual_parts(model: Any) -> list[Part]:
    """Episodes that look alike share their parts, even if each has a model of its own."""
    mark = 0
    for name in _looks():
        mark = zlib.crc32(np.ascontiguousarray(getattr(model, name)).data, mark)
    if (key := (model.nbody, mark)) not in _last_parts:
        _last_parts.clear()
        _last_parts[key] = mujoco_parts(model)
    return _last_parts[key]


@cache
def _looks() -> list[str]:
    """The model's arrays that decide its parts."""
    arrays = (
        "(geom|site)_(type|bodyid|dataid|matid|group|size|quat|rgba)|geom_pos|mat_(rgba|tex.*)"
        "|mesh_(vert|face|texcoord)|hfield_(size|data)|tex_(data|rgb)"
    )
    return [name for name in dir(mujoco.MjModel) if re.fullmatch(arrays, name)]


@lru_cache(maxsize=1)
def _spare_data(model: Any) -> Any:
    return mujoco.MjData(model)


def _bounds(model: Any, data: Any) -> tuple[Floats, float]:
    """A ball around most of the model. It is rounded, so that a task's episodes tend to share one."""
    shown = (model.geom_rbound > 0) & (model.geom_type != int(_KIND.mjGEOM_HFIELD))  # not the ground
    if not shown.any():
        return model.stat.center.copy(), float(model.stat.extent)
    places = np.vstack([data.geom_xpos[shown], data.site_xpos])
    sizes = np.r_[model.geom_rbound[shown] / 2, np.zeros(model.nsite)][:, None]
    low, high = (places - sizes).min(axis=0), (places + sizes).max(axis=0)
    step = 2.0 ** np.floor(np.log2((radius := np.linalg.norm(high - low) / 2) / 4))
    return np.round((low + high) / 2 / step) * step, float(np.ceil(radius / step) * step)


def _shape(model: Any, thing: Any) -> dict[str, Any]:
    kind, size = _KIND(int(thing.type[0])), thing.size
    if kind in (_KIND.mjGEOM_MESH, _KIND.mjGEOM_SDF):
        return _mesh(model, int(thing.dataid[0]))
    if kind == _KIND.mjGEOM_PLANE:
        mesh = solids.terrain(np.zeros((2, 2)), size[0] or _ENDLESS, size[1] or _ENDLESS)
    elif kind == _KIND.mjGEOM_HFIELD:
        field = model.hfield(int(thing.dataid[0]))
        mesh = solids.terrain(field.data * field.size[2], *field.size[:2])
    elif kind == _KIND.mjGEOM_CAPSULE:
        mesh = solids.capsule(*size[:2])
    elif kind == _KIND.mjGEOM_CYLINDER:
        mesh = solids.cylinder(*size[:2])
    elif kind == _KIND.mjGEOM_BOX:
        mesh = solids.box(size)
    else:
        mesh = solids.ellipsoid(size[:1] if kind == _KIND.mjGEOM_SPHERE else size)
    return {"vertices": mesh[0], "faces": mesh[1]}


def _mesh(model: Any, number: int) -> dict[str, Any]:
    own = slice(model.mesh_faceadr[number], model.mesh_faceadr[number] + model.mesh_facenum[number])
    vertices = model.mesh_vert[model.mesh_vertadr[number] :][: model.mesh_vertnum[number]]
    if (first := model.mesh_texcoordadr[number]) < 0:
        return {"vertices": vertices.copy(), "faces": model.mesh_face[own].copy()}
    # A corner has one index for its place and another for its texture.
    pairs = model.mesh_face[own].astype(np.int64) << 32 | model.mesh_facetexcoord[own]
    corners, faces = np.unique(pairs.ravel(), return_inverse=True)
    uv = model.mesh_texcoord[first + (corners & 0xFFFFFFFF)]
    return {"vertices": vertices[corners >> 32], "faces": faces.reshape(-1, 3).astype(np.int32), "uv": uv}


def _texture(model: Any, material: int, thing: Any, images: dict[int, Any]) -> dict[str, Any]:
    if material < 0:
        return {}
    roles = np.atleast_1d(model.mat_texid[material])  # before MuJoCo 3.2 a material had one texture
    if (number := int(roles[min(1, len(roles) - 1)])) < 0:
        return {}
    if number not in images:
        images[number] = _image(model, number)
    cube = model.tex_type[number] != int(mujoco.mjtTexture.mjTEXTURE_2D)
    size = thing.size[[0, 0, 0]] if thing.type[0] == int(_KIND.mjGEOM_SPHERE) else thing.size
    tile = np.where((size > 0) & (not model.mat_texuniform[material]), 2 * size, 2.0)
    if not cube:
        tile /= np.where(model.mat_texrepeat[material] > 0, model.mat_texrepeat[material], 1)[[0, 1, 1]]
    return {"texture": images[number], "tile": tile, "cube": cube}


def _image(model: Any, number: int) -> Any:
    pixels, depth = (
        (model.tex_rgb, 3) if hasattr(model, "tex_rgb") else (model.tex_data, model.tex_nchannel[number])
    )
    height, width = int(model.tex_height[number]), int(model.tex_width[number])
    image = pixels[model.tex_adr[number] :][: height * width * depth].reshape(height, width, depth)
    if model.tex_type[number] != int(mujoco.mjtTexture.mjTEXTURE_2D) and height == 6 * width:
        image = image[4 * width : 5 * width]  # one side of a cube stands for all
    stride = -(-max(image.shape) // _TEXELS)
    image = image[::stride, ::stride]
    return image[..., :3].copy() if depth >= 3 else image[..., :1].repeat(3, axis=2)
