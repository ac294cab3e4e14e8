"""Trains the entries of metaworld-10-camera, on one CPU core. It needs torch, onnx and onnxscript.

python examples/metaworld_camera.py record
python examples/metaworld_camera.py train cnn --seed 0
hylo bench run metaworld-10-camera --policy cnn-seed0.onnx --name cnn-seed0

A CNN learns where the object and the goal are, from labels that only the demonstrations have. An MLP then
learns the expert's next actions from the CNN's estimates, the hand and the task.
"""

import argparse
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn

from hylo.bench import Protocol, evaluate, load_demonstrations, load_protocol, record

BOARD = "metaworld-10-camera"
# Demonstrations of each task, in the board's order. A loose object takes more of them.
EPISODES = {
    "reach-v3": 200,
    "push-v3": 200,
    "pick-place-v3": 200,
    "door-open-v3": 40,
    "drawer-open-v3": 30,
    "drawer-close-v3": 30,
    "button-press-topdown-v3": 50,
    "peg-insert-side-v3": 150,
    "window-open-v3": 40,
    "window-close-v3": 40,
}
TASKS = [f"metaworld/{task}" for task in EPISODES]  # what the argument `task` counts
CHUNK = 8
MIDDLE = torch.tensor([0.0, 0.7, 0.1])  # of the workspace, in metres


def record_demonstrations(folder, share):
    """The board's own camera on the training goals, with two more states for the labels."""
    for task, episodes in EPISODES.items():
        fields = load_protocol(BOARD).model_dump()
        fields["name"] = "camera-demonstrations"
        fields["benchmark"]["params"]["tasks"] = [task]
        fields["env"]["params"]["states"] = ["observation"]
        # Shaken demonstrations also show how to get back on course.
        fields["perturb"] = [{"type": "action_noise", "params": {"levels": [0.1, 0.3, 0.6]}}]
        protocol, count = Protocol.model_validate(fields), max(1, round(share * episodes))
        made = record(protocol, "baseline.metaworld_expert", folder / task, episodes=count, workers=1)
        print(f"{task}: {made.n_kept} demonstrations, {made.n_steps} frames", flush=True)


def read_demonstrations(folder):
    """For each frame: the image, the hand, the task, the object's and goal's places, and the next actions."""
    parts = []
    for number, task in enumerate(EPISODES):
        names = ["corner4", "observation", "actions", "episode"]
        images, seen, actions, episode = load_demonstrations(folder / task, names)
        last = np.searchsorted(episode, episode, side="right") - 1
        ahead = np.minimum(np.arange(len(episode))[:, None] + np.arange(CHUNK), last[:, None])
        places = np.stack([seen[:, 4:7], seen[:, 36:39]], 1)
        parts.append((images, seen[:, :4], np.full(len(seen), number), places, actions[ahead]))
    return [torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*parts, strict=True)]


def mlp(*sizes):
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def convolution(inputs, outputs, size, stride):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, 1, bias=False), nn.BatchNorm2d(outputs))


def table_view(images):
    """The middle 64×64 pixels, as floats from 0 to 1 with the channels first."""
    return images[:, 20:84, 24:88].permute(0, 3, 1, 2).float() / 255


class Locator(nn.Module):
    """From an image to the object's and the goal's places, through a spatial softmax."""

    def __init__(self):
        super().__init__()
        self.first, self.second = convolution(3, 16, 4, 2), convolution(16, 32, 3, 2)
        self.third, self.maps = convolution(32, 32, 3, 1), nn.Conv2d(32, 16, 1)
        self.focus, self.code = nn.Embedding(len(EPISODES), 32), nn.Embedding(len(EPISODES), 16)
        nn.init.zeros_(self.focus.weight)
        line = torch.linspace(-2, 2, 16)
        self.register_buffer("grid", torch.cartesian_prod(line, line))
        self.head = mlp(2 * 16 + 16, 128, 128, 6)

    def forward(self, view, task):
        found = self.second(self.first(view).relu())
        found = self.third((found + self.focus(task)[:, :, None, None]).relu()).relu()
        points = self.maps(found).flatten(2).softmax(2) @ self.grid
        return MIDDLE + self.head(torch.cat([points.flatten(1), self.code(task)], 1)).reshape(-1, 2, 3) / 5


class Controller(nn.Module):
    """From the hand, the task and any places to a chunk of actions."""

    def __init__(self, n_places):
        super().__init__()
        self.code = nn.Embedding(len(EPISODES), 16)
        self.head = mlp(20 + 9 * n_places, 192, 192, 192, CHUNK * 4)

    def forward(self, hand, task, places):
        seen = [10 * (hand[:, :3] - MIDDLE), 4 * hand[:, 3:] - 2, self.code(task)]
        if places is not None:
            gaps = (places - hand[:, None, :3]).flatten(1)
            seen += [5 * (places - MIDDLE).flatten(1), 10 * gaps, torch.tanh(30 * gaps)]
        return self.head(torch.cat(seen, 1)).reshape(-1, CHUNK, 4)


class Blind(nn.Module):
    tasks = TASKS

    def __init__(self, controller):
        super().__init__()
        self.controller = controller

    def forward(self, hand, task):
        return self.controller(hand, task, None).clamp(-1, 1)


class Seeing(nn.Module):
    tasks = TASKS

    def __init__(self, locator, controller):
        super().__init__()
        self.locator, self.controller = locator, controller

    def forward(self, corner4, hand, task):
        return self.controller(hand, task, self.locator(table_view(corner4), task)).clamp(-1, 1)


def augmented(view):
    """Each image gets another brightness, colour cast and amount of pixel noise."""
    size = len(view)
    gain = torch.empty(size, 1, 1, 1).uniform_(0.5, 1.3) * torch.empty(size, 3, 1, 1).uniform_(0.85, 1.15)
    noise = torch.randn_like(view[:1]) * (0.1 * torch.rand(size, 1, 1, 1) ** 2)
    return (view * gain).add_(noise).clamp_(0, 1)


def fit(module, steps, rate, loss):
    optimizer = torch.optim.AdamW(module.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
    return module.eval()


def train_locator(images, task, places, vary, steps):
    locator = Locator().to(memory_format=torch.channels_last)

    def loss():
        rows = torch.randint(len(task), (32,))
        found = locator(vary(table_view(images[rows])), task[rows])
        return nn.functional.smooth_l1_loss(10 * found, 10 * places[rows], beta=0.02)

    return fit(locator, steps, 6e-3, loss)


def train_controller(hand, task, places, chunks, steps):
    controller = Controller(0 if places is None else 2)

    def loss():
        rows = torch.randint(len(task), (256,))
        # The locator errs more on new goals than on those it learned from.
        near = None if places is None else places[rows] + 0.003 * torch.randn(256, 2, 3)
        chosen = controller(hand[rows], task[rows], near)
        return nn.functional.smooth_l1_loss(chosen, chunks[rows], beta=0.1)

    return fit(controller, steps, 3e-3, loss)


def train(method, demonstrations, steps):
    images, hand, task, places, chunks = demonstrations
    if method == "no-camera":
        return Blind(train_controller(hand, task, None, chunks, steps))
    vary = augmented if method == "cnn-augmented" else lambda view: view
    locator = train_locator(images, task, places, vary, steps)
    with torch.no_grad():
        batches = zip(images.split(64), task.split(64), strict=True)
        found = torch.cat([locator(vary(table_view(some)), their_task) for some, their_task in batches])
    return Seeing(locator, train_controller(hand, task, found, chunks, steps))


def export(policy, path):
    examples = {"hand": torch.zeros(2, 4), "task": torch.zeros(2, dtype=torch.int64)}
    if isinstance(policy, Seeing):
        examples = {"corner4": torch.zeros(2, 96, 96, 3, dtype=torch.uint8), **examples}
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(
            policy.eval().to(memory_format=torch.contiguous_format),
            tuple(examples.values()),
            raw := Path(folder, "raw.onnx"),
            input_names=list(examples),
            output_names=["actions"],
            dynamic_shapes=[{0: torch.export.Dim("N")}] * len(examples),
            verbose=False,
        )
        command = ["bench", "export", raw, "--protocol", BOARD, "--out", path]
        subprocess.run([sys.executable, "-m", "hylo.cli", *command], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--demos", type=Path, default="demos", help="the folder of the demonstrations")
    commands = parser.add_subparsers(dest="command", required=True)
    recording, training = commands.add_parser("record"), commands.add_parser("train")
    recording.add_argument("--share", type=float, default=1.0, help="of the usual number of demonstrations")
    training.add_argument("method", choices=["cnn", "cnn-augmented", "no-camera"])
    training.add_argument("--seed", type=int, default=0)
    training.add_argument("--steps", type=int, default=4000, help="for each of the two networks")
    training.add_argument("--episodes", type=int, default=10, help="of each task, for validation")
    options = parser.parse_args()
    if options.command == "record":
        record_demonstrations(options.demos, options.share)
        return
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    policy = train(options.method, read_demonstrations(options.demos), options.steps)
    export(policy, f"{options.method}-seed{options.seed}.onnx")
    result = evaluate(BOARD, policy, episodes=options.episodes)
    print(f"validation: {result.success_mean:.0%}", result.per_task)


if __name__ == "__main__":
    main()
