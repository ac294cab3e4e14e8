"""Which level of a variant's disturbance each episode meets."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import episode_level, levels_of
from hylo.stats.significance import ALPHA


def level_places(variant: Protocol, keys: Sequence[str]) -> dict[float, list[int]]:
    """For each level, in the protocol's order, the places of its episodes in `keys`."""
    levels = levels_of(variant)
    # A board that only its cards tell of may have any keys.
    if not levels or not all(key.rpartition("#")[2].isdecimal() and len(key) < 4000 for key in keys):
        return {}
    places: dict[float, list[int]] = {level: [] for level in levels}
    for place, key in enumerate(keys):
        places[episode_level(levels, key)].append(place)
    return {level: found for level, found in places.items() if found}


def onset_of(hardest_first: Iterable[tuple[float, float | None, float | None]]) -> float | None:
    """The level from which on every drop is significant. Each is given as the level, its drop and its p.

    Tests in a fixed order, which stop at the first that fails, need no correction.
    """
    hurting = takewhile(
        lambda one: (one[1] or 0) > 0 and one[2] is not None and one[2] <= ALPHA, hardest_first
    )
    return [None, *(level for level, _, _ in hurting)][-1]
