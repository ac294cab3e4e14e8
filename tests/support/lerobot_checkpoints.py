"""Makes small, untrained LeRobot checkpoints. It runs in LeRobot's runtime; as a script it makes PushT's."""

import sys

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors

PUSHT = {"observation.image": (3, 96, 96), "observation.state": (2,), "action": (2,)}
SMALL = {
    "act": {"dim_model": 32, "n_heads": 2, "dim_feedforward": 64, "n_encoder_layers": 1, "use_vae": False}
    | {"chunk_size": 16, "n_action_steps": 8},
    "diffusion": {"down_dims": (16, 32), "num_inference_steps": 3, "horizon": 8, "n_action_steps": 4}
    | {"use_group_norm": True},
}


def make_checkpoint(folder, kind="act", shapes=PUSHT, middle=256.0, spread=100.0, **settings):
    features, stats = {}, {}
    for name, shape in shapes.items():
        role = (
            "VISUAL"
            if len(shape) == 3
            else {"action": "ACTION", "observation.state": "STATE"}.get(name, "ENV")
        )
        features[name] = PolicyFeature(FeatureType[role], shape)
        mean, std, ones = (
            (0.9, 0.1, torch.ones(3, 1, 1)) if role == "VISUAL" else (middle, spread, torch.ones(shape))
        )
        stats[name] = {
            "mean": mean * ones,
            "std": std * ones,
            "min": (mean - std) * ones,
            "max": (mean + std) * ones,
        }
    config = make_policy_config(
        kind,
        output_features={"action": features.pop("action")},
        input_features=features,
        device="cpu",
        pretrained_backbone_weights=None,
        **SMALL[kind] | settings,
    )
    torch.manual_seed(0)
    for part in (get_policy_class(kind)(config), *make_pre_post_processors(config, dataset_stats=stats)):
        part.save_pretrained(folder)


if __name__ == "__main__":
    make_checkpoint(sys.argv[1])
