"""Gives our policy and LeRobot's own loop the same made-up frames, and writes found.json.

It runs in LeRobot's runtime, in an empty folder, and all at once since LeRobot is slow to import. For that
reason it ends as `lerobot-eval` with the arguments that it was given.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.envs.utils import prepare_canonical_observation
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.scripts import lerobot_eval
from lerobot.sim.integrations.utils import canonical_observation
from lerobot_checkpoints import make_checkpoint
from lerobot_finetunes import CAMERAS, fine_tuned, make_base, record, with_statistics
from lerobot_loading import damaged_checkpoints, from_a_plugin

from hylo.core.environment import ActionSpace, Description
from hylo.core.policy import Batch, Episode
from hylo.policies.lerobot.noise import EpisodeNoise
from hylo.policies.lerobot.policy import LeRobot

STEPS, SIDE = 10, 32
PICTURE, IMAGE = (SIDE, SIDE, 3), (3, SIDE, SIDE)


def described(dim, state, cameras, **packages):
    space = ActionSpace((-1e6,) * dim, (1e6,) * dim)
    return Description(space, 10.0, state, dict.fromkeys(cameras, PICTURE), packages=packages)


PUSHT = described(2, {"agent_pos": (2,)}, ["pixels"])
LIBERO = described(
    7,
    {"joint_pos": (7,), "gripper_qpos": (2,), "eef_axis_angle": (3,), "eef_pos": (3,)},
    ["wrist", "agentview"],
)
METAWORLD = described(4, {"observation": (39,)}, ["corner4"], metaworld="3.1")


def frame(description, seeds, step):
    rngs = [np.random.default_rng([seed, step]) for seed in seeds]
    state = {n: np.stack([100 * rng.normal(size=s) for rng in rngs]) for n, s in description.state.items()}
    images = {
        n: np.stack([rng.integers(0, 256, PICTURE, np.uint8) for rng in rngs]) for n in description.cameras
    }
    return state, images


def ours(policy, description, seeds, cut=None, told="do it"):
    """Each episode's actions, and the steps at which it was asked. The last of several ends after 3 steps.

    The first one's chunk is thrown away at the step `cut`.
    """
    policy.check(description)
    policy.reset_batch([Episode("task", told, description.action_space, 10.0, seed) for seed in seeds])
    actions, asked = [[] for _ in seeds], [[] for _ in seeds]
    for step in range(STEPS):
        if step == cut:
            del actions[0][step:]
        running = range(len(seeds) - (step >= 3 and len(seeds) > 1))
        if rows := [row for row in running if len(actions[row]) == step]:
            batch = Batch(
                np.array(rows), *frame(description, [seeds[row] for row in rows], step), step, 0.0, {}
            )
            for row, chunk in zip(
                rows,
                policy.act_batch(batch).reshape(len(rows), -1, description.action_space.dim),
                strict=True,
            ):
                actions[row] += chunk.tolist()
                asked[row].append(step)
    return {"actions": [some[:STEPS] for some in actions], "asked": asked}


def theirs(path, description, seed, raw, start=0, **settings):
    """LeRobot's loop on one episode, with every frame. `raw` is as its simulator gives it."""
    config = PreTrainedConfig.from_pretrained(path, cli_overrides=[f"--{k}={v}" for k, v in settings.items()])
    model = get_policy_class(config.type).from_pretrained(path, config=config)
    before, after = make_pre_post_processors(config, path)
    rng, actions = np.random.default_rng(seed), []
    for step in range(start, STEPS):
        state, images = (
            {n: array[0] for n, array in part.items()} for part in frame(description, [seed], step)
        )
        seen = {name: array[None] for name, array in canonical_observation(raw(state, images)).items()}
        batch = before(prepare_canonical_observation(seen) | {"task": ["do it"]})
        with torch.inference_mode():
            if model.count_queued_actions():
                action = model.select_action(batch)
            else:
                with EpisodeNoise([rng]):
                    action = model.select_action(batch)
        actions.append(after(action)[0].tolist())
    return actions


def refusal(description=PUSHT, **params):
    try:
        LeRobot(**params).check(description)
    except ValueError as error:
        return str(error)


def raw_pusht(state, images):
    return state | images


def raw_libero(state, images):
    hand = np.concatenate([state["eef_pos"], state["eef_axis_angle"], state["gripper_qpos"]])
    return {"agent_pos": hand, "pixels": {"image": images["agentview"], "image2": images["wrist"]}}


def raw_one_eyed(state, images):
    return raw_libero(state, images) | {"pixels": {"image": images["agentview"]}}


def raw_metaworld(state, images):
    return {"agent_pos": state["observation"][:4], "pixels": images["corner4"]}


def shapes(state, action, *images):
    return {"observation.state": (state,), "action": (action,)} | {f"observation.{n}": IMAGE for n in images}


make_checkpoint("pusht")
make_checkpoint("diffusion", "diffusion", shapes(2, 2, "image"))
make_checkpoint("libero", shapes=shapes(8, 7, "images.image", "images.image2"))
make_checkpoint("metaworld", shapes=shapes(4, 4, "image"))
ENSEMBLE = {"n_action_steps": 1, "temporal_ensemble_coeff": 0.01}
found, policies = {}, {}
for case, path, description, raw, config in [
    ("act", "pusht", PUSHT, raw_pusht, {}),
    ("ensemble", "pusht", PUSHT, raw_pusht, ENSEMBLE),
    ("diffusion", "diffusion", PUSHT, raw_pusht, {}),
    ("libero", "libero", LIBERO, raw_libero, {}),
    ("metaworld", "metaworld", METAWORLD, raw_metaworld, {}),
]:
    policies[case] = LeRobot(path, config=config)
    found[case] = ours(policies[case], description, [5, 6, 7])
    found[case]["theirs"] = theirs(path, description, 6, raw, **config)
found["alone"] = ours(policies["diffusion"], PUSHT, [6])
found["cut"] = ours(policies["diffusion"], PUSHT, [5, 6, 7], cut=2)
found["cut act"] = ours(policies["act"], PUSHT, [5, 6, 7], cut=2)
found["cut act"]["theirs"] = theirs("pusht", PUSHT, 5, raw_pusht, start=2)
ours(policies["metaworld"], METAWORLD, [5], told="move the gripper to the goal")
found["instruction"] = policies["metaworld"]._checkpoint._batch["task"]
ours(policies["metaworld"], METAWORLD, [5], told="")
found["no instruction"] = policies["metaworld"]._checkpoint._batch["task"]

with EpisodeNoise([np.random.default_rng(seed) for seed in (1, 2)]):
    draws = [torch.normal(mean=3.0, std=2.0, size=(2, 4000)), torch.rand(2, 4000)]
    draws.append(
        torch.multinomial(torch.tensor([[0.2, 0.8]]).repeat(8000, 1), num_samples=1).view(2, -1).float()
    )
with EpisodeNoise([np.random.default_rng(2)]):
    alone = [torch.normal(3.0, 2.0, (1, 4000)), torch.rand(1, 4000)]
    alone.append(torch.multinomial(torch.tensor([[0.2, 0.8]]).repeat(4000, 1), 1).view(1, -1).float())
found["draws"] = [
    [a.mean().item(), a.std().item(), a[1].equal(b[0])] for a, b in zip(draws, alone, strict=True)
]

# The hub's cache, as a download leaves it. The weights' blob gets a name that reading it could not give.
cached = Path("hub/models--lab--pusht")
snapshot = cached / "snapshots" / ("c" * 40)
for folder in (snapshot, cached / "blobs", cached / "refs"):
    folder.mkdir(parents=True)
(cached / "refs" / "main").write_text(snapshot.name)
for file in Path("pusht").iterdir():
    blob = "a" * 64 if file.name == "model.safetensors" else hashlib.sha1(file.read_bytes()).hexdigest()
    shutil.copy(file, cached / "blobs" / blob)
    (snapshot / file.name).symlink_to(f"../../blobs/{blob}")
hub = LeRobot("lab/pusht")
found["hub"] = ours(hub, PUSHT, [5, 6, 7]) | {"artifacts": hub.artifacts, "local": policies["act"].artifacts}

renamed = LeRobot("pusht", rename_map={"observation.images.top": "observation.image"})
found["renamed"] = ours(renamed, described(2, {"agent_pos": (2,)}, ["top"]), [5, 6, 7])
found["refused"] = {
    "camera": refusal(path="libero", description=described(7, LIBERO.state, ["agentview"])),
    "no camera": refusal(path="metaworld", description=described(4, METAWORLD.state, [], metaworld="3.1")),
    "state": refusal(path="metaworld"),
    "action": refusal(path="pusht", description=described(3, PUSHT.state, ["pixels"])),
    "weights": refusal(path="pusht", config={"n_encoder_layers": 2}),
    "setting": refusal(path="pusht", config={"n_action_step": 2}),
    "device": refusal(path="pusht", device="xpu"),
    "folder": refusal(path="hub"),
    "typo": refusal(path="lab/pushy"),
}

FRONT, WRIST = "observation.images.image", "observation.images.image2"
ONE_EYED = described(7, LIBERO.state, ["agentview"])
make_base("base")
for root, description in [("one", ONE_EYED), ("two", LIBERO)]:
    record(root, description, *frame(description, range(STEPS), 0))
tuned = {}
for case, root, slots, *flags in [
    ("smolvla", "two", {FRONT: CAMERAS[2], WRIST: CAMERAS[0]}),
    # Its dataset had no wrist, so it must not be shown one, whatever its map says.
    ("smolvla, one camera", "one", {FRONT: CAMERAS[0], WRIST: CAMERAS[1]}),
    (
        "smolvla, placeholder",
        "two",
        {FRONT: CAMERAS[0], WRIST: "observation.images.empty_camera_0"},
        "--policy.empty_cameras=1",
    ),
]:
    tuned[case] = path = fine_tuned(
        "base", root, f"tuned{len(tuned)}", f"--rename_map={json.dumps(slots)}", *flags
    )
    found[case] = ours(LeRobot(path), LIBERO, [5, 6, 7])
    found[case]["theirs"] = theirs(path, LIBERO, 6, raw_libero if root == "two" else raw_one_eyed)
smolvla = tuned["smolvla"]
old_names = with_statistics(
    smolvla, "old", lambda key: key.replace(CAMERAS[2], FRONT).replace(CAMERAS[0], WRIST)
)
other_names = LeRobot(
    smolvla, rename_map={"observation.images.a": CAMERAS[2], "observation.images.b": CAMERAS[0]}
)
found["smolvla alike"] = [
    ours(LeRobot(old_names), LIBERO, [5, 6, 7])["actions"],
    ours(other_names, described(7, LIBERO.state, ["b", "a"]), [5, 6, 7])["actions"],
]
found["pi inputs"] = {}
for kind in ("pi0", "pi05", "pi0_fast", "act"):  # SmolVLA stands in, with their configs' classes
    other_names._checkpoint.config.__class__ = PreTrainedConfig.get_choice_class(kind)
    found["pi inputs"][kind] = other_names._checkpoint._trained_inputs()
no_images = with_statistics(smolvla, "blind", lambda key: None if "images" in key else key)
found["refused"] |= {
    "tuned camera": refusal(ONE_EYED, path=smolvla),
    "tuned state": refusal(described(7, {"agent_pos": (6,)}, LIBERO.cameras), path=smolvla),
    "tuned swapped": refusal(LIBERO, path=smolvla, rename_map={FRONT: CAMERAS[0], WRIST: CAMERAS[2]}),
    "tuned moved": refusal(LIBERO, path=smolvla, rename_map={FRONT: CAMERAS[2], WRIST: CAMERAS[1]}),
    "tuned, no statistics": refusal(LIBERO, path=no_images),
    "base": refusal(LIBERO, path="base"),
}

found["damaged"] = damaged_checkpoints()
found["plug-in"] = from_a_plugin()
# These are too large to build, so an ACT stands in, with their configs' classes.
own, found["own libero"] = policies["libero"], {}
for kind in ("cosmos3_nano", "cosmos3_edge", "xvla", "pi05"):
    own._checkpoint.config.__class__ = PreTrainedConfig.get_choice_class(kind)
    found["own libero"][kind] = own._checkpoint.has_own_libero
Path("found.json").write_text(json.dumps(found))

lerobot_eval.main()
