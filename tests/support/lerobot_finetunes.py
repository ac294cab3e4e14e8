"""A tiny, random stand-in for `smolvla_base`, and its fine-tunes. It runs in LeRobot's runtime."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
import transformers
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.scripts import lerobot_train
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from hylo.policies.lerobot import dataset

CAMERAS = [f"observation.images.camera{i}" for i in (1, 2, 3)]
TRAIN = (
    "--policy.push_to_hub=false --trackio.enable=false --dataset.repo_id=local/demos "
    "--batch_size=2 --num_workers=0 --steps=1"
)


def make_vlm(folder):
    special = {
        "fake_image_token": "<fake_token_around_image>",
        "global_image_token": "<global-img>",
        "image_token": "<image>",
    }
    words = ["<pad>", "<unk>", *special.values(), "do", "it"]
    splitter = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", unk_token="<unk>", extra_special_tokens=special
    )
    transformers.SmolVLMProcessor(
        transformers.SmolVLMImageProcessor(), tokenizer, transformers.SmolVLMVideoProcessor()
    ).save_pretrained(folder)
    # Large weights, so that every camera moves the actions.
    size = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "initializer_range": 0.2}
    transformers.SmolVLMConfig(
        text_config=size | {"model_type": "llama", "num_hidden_layers": 2, "vocab_size": 32},
        vision_config=size | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8},
        pad_token_id=0,
    ).save_pretrained(folder)


def make_base(folder):
    """It has the inputs and the action of `smolvla_base`."""
    make_vlm(vlm := str(Path("vlm").absolute()))
    config = make_policy_config(
        "smolvla",
        input_features={"observation.state": PolicyFeature(FeatureType.STATE, (6,))}
        | dict.fromkeys(CAMERAS, PolicyFeature(FeatureType.VISUAL, (3, 256, 256))),
        output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
        device="cpu",
        vlm_model_name=vlm,
        resize_imgs_with_padding=(32, 32),
        chunk_size=8,
        n_action_steps=8,
        num_steps=2,
    )
    torch.manual_seed(0)
    for part in (get_policy_class("smolvla")(config), *make_pre_post_processors(config)):
        part.save_pretrained(folder)


def record(root, description, state, images):
    """One episode, through the writer of `record --format lerobot`."""
    steps = len(next(iter(images.values())))
    actions = 100 * np.random.default_rng(0).normal(size=(steps, description.action_space.dim))
    np.savez("episode.npz", actions=actions, **state, **images)
    Path(root).mkdir()
    dataset.begin(host := SimpleNamespace(), root, "scratch", description)
    dataset.add(host, "episode.npz", "do it")
    dataset.finish(host)


def fine_tuned(base, root, out, *flags):
    """The checkpoint that `lerobot-train` leaves."""
    paths = [f"--policy.path={base}", f"--dataset.root={root}", f"--output_dir={out}"]
    with patch.object(sys, "argv", ["lerobot-train", *paths, *TRAIN.split(), *flags]):
        lerobot_train.main()
    return f"{out}/checkpoints/last/pretrained_model"


def with_statistics(folder, out, change):
    """A copy in which `change` gives each of the normalizer's statistics a new name, or None to drop it."""
    shutil.copytree(folder, out)
    (file,) = Path(out).glob("policy_preprocessor_*normalizer*.safetensors")
    save_file({change(key): value for key, value in load_file(file).items() if change(key)}, file)
    return out
