"""Runs in LIBERO's venv: plays short episodes in one process and saves their frames for test_libero_sim."""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from libero.libero.envs import OffScreenRenderEnv
from libero_stock import Case, compare
from robosuite.utils.errors import RandomizationError

from hylo.core.errors import InfraFault
from hylo.envs.libero import episode as libero_episode
from hylo.envs.libero import simulator as libero
from hylo.envs.libero.starts import read_starts
from hylo.envs.libero.tasks import LiberoBenchmark

TASK = LiberoBenchmark("libero_10", [3]).tasks()[0]
SEED = 7
ACTIONS = np.random.default_rng(0).uniform(-1, 1, (6, 1, 7))
ROW = np.array([0])


def episode(env, seed=SEED, render=lambda step: step % 3 == 0):
    first, _ = env.reset(TASK, [seed], render(0))
    frames = [first, *(env.step(ROW, action, render(step)) for step, action in enumerate(ACTIONS, 1))]
    return {
        f"{kind}/{name}/{step}": array[0]
        for step, frame in enumerate(frames)
        for kind in ("state", "privileged", "images")
        for name, array in getattr(frame, kind).items()
    }


def stock_episode():
    """The same episode from LIBERO as its makers ship it, which renders at every step."""
    problem, starts = libero._files(TASK)
    env = OffScreenRenderEnv(bddl_file_name=str(problem), camera_heights=256, camera_widths=256)
    env.env.object_property_initializers.clear()
    env.seed(SEED)
    env.reset()
    env.set_init_state(read_starts(starts, 50)[SEED])
    settled = [env.step([0, 0, 0, 0, 0, 0, -1])[0] for _ in range(10)][-1]
    arrays = {}
    for step, sensed in enumerate([settled, *(env.step(action[0])[0] for action in ACTIONS)]):
        for name in ("eef_pos", "eef_quat", "gripper_qpos", "joint_pos"):
            arrays[f"state/{name}/{step}"] = sensed[f"robot0_{name}"]
        arrays[f"images/agentview/{step}"] = np.rot90(sensed["agentview_image"], 2)
        arrays[f"images/wrist/{step}"] = np.rot90(sensed["robot0_eye_in_hand_image"], 2)
    env.close()
    return arrays


def fault_of_reset(env, error):
    """What `reset` raises when LIBERO cannot place its objects, after it has freed the last simulation."""
    with (
        mock.patch.object(env._scene._episodes[0]._env, "_load_model", side_effect=error),
        mock.patch.object(libero_episode, "PLACEMENT_DEADLINE_S", 0.2),
    ):
        try:
            env.reset(TASK, [SEED], False)
        except (InfraFault, OSError) as fault:
            return f"{type(fault).__name__}: {fault}"


def block_facts(env):
    """Where two episodes' stages put the cabinet, and what becomes of them when the second diverges."""
    first, instructions = env.reset(TASK, [SEED, SEED + 1], False)
    second = env._scene._episodes[1]._env
    staged = [env.stage(row).poses()[second.obj_body_id["white_cabinet_1"], :3].tolist() for row in (0, 1)]
    second.sim.data.qvel[:] = np.nan
    frame = env.step(np.array([0, 1]), ACTIONS[0].repeat(2, axis=0), False)
    return {
        "instructions": len(instructions),
        "cabinets": first.privileged["white_cabinet_1_pos"].tolist(),
        "staged": staged,
        "outcomes": frame.outcome.tolist(),
        "joint_pos": frame.state["joint_pos"][0].tolist(),
    }


def main(out):
    env = libero.Libero()
    description = env.describe(TASK)
    np.savez(out / "fresh.npz", **episode(env, render=lambda step: False))
    np.savez(out / "other.npz", **episode(env, seed=SEED + 1, render=lambda step: step == 0))
    block = block_facts(env)
    np.savez(out / "every_step.npz", **episode(env, render=lambda step: True))
    np.savez(out / "some_steps.npz", **episode(env))
    np.savez(out / "wrapped.npz", **episode(env, seed=SEED + 50, render=lambda step: False))
    faults = [fault_of_reset(env, RandomizationError("no room"))]
    np.savez(out / "recovered.npz", **episode(env))
    _, (instruction,) = env.reset(TASK, [0], False)
    faults.append(fault_of_reset(env, OSError("a mesh is gone")))
    env.close()
    np.savez(out / "stock.npz", **stock_episode())
    stove = Case(LiberoBenchmark("libero_10", [2]).tasks()[0], SEED, varied=True, drawn=(0, 60, 80))
    bowl = Case(LiberoBenchmark("libero_spatial", [1]).tasks()[0], SEED)
    facts = {"block": block, "faults": faults, "instruction": instruction}
    facts |= {"stove": compare(stove), "bowl": compare(bowl)}
    shapes = {"state": dict(description.state), "images": dict(description.cameras)}
    (out / "facts.json").write_text(json.dumps({**facts, "shapes": shapes}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
