"""What a variant's disturbance does to the policy's camera, from the images that `verify` kept."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.variants import same_starts
from hylo.results.levels import level_places
from hylo.site.listing import ListedCard, Listing
from hylo.site.playback import read_piece
from hylo.store.motion import read_episodes
from hylo.store.scenery import named

_VISUAL = ("light", "camera", "colours", "image_noise")


class Look(NamedTuple):
    level: float | None  # None when clean
    address: str


def publish_looks(out: Path, variant: Listing) -> list[Look]:
    """An episode's first image when clean, and one at each level. None unless the disturbance changes it."""
    entry = next((one for one in variant.entries if one.motion and one.clean and one.clean.motion), None)
    if not (entry and entry.motion and entry.clean and variant.protocol):
        return []
    own, keys = _stills(entry), variant.keys
    clean = _stills(entry.clean) if own else {}
    chosen = {
        level: next((keys[k] for k in places if keys[k] in own and keys[k] in clean), "")
        for level, places in level_places(variant.protocol, keys).items()
    }
    if not all(chosen.values()) or all(own[key] == clean[key] for key in chosen.values()):
        return []
    names: dict[float | None, str] = {None: clean[next(iter(chosen.values()))]}
    names.update((level, own[key]) for level, key in chosen.items())
    (out / "scenes").mkdir(exist_ok=True)
    for name in names.values():
        image = base64.b64decode(json.loads(read_piece(entry.motion, name))["webp"])
        (out / "scenes" / f"{name}.webp").write_bytes(image)
    return [Look(level, f"scenes/{name}.webp") for level, name in names.items()]


def is_only_in_images(variant: Listing, looks: Sequence[Look]) -> bool:
    """Whether the player would show no sign of its disturbance in an episode that lacks its images."""
    base = variant.base and variant.base.protocol
    if not (base and variant.protocol and same_starts(base, variant.protocol)):
        return False
    added = variant.protocol.perturb[len(base.perturb) :]
    return bool(looks) or any(
        one.type in _VISUAL or "images" in str(one.params.get("inputs")) for one in added
    )


def _stills(entry: ListedCard) -> dict[str, str]:
    episodes = read_episodes(entry.motion) if entry.motion else {}
    return {key: name for key, text in episodes.items() for name in named(text, "still")}
