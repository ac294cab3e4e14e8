"""A protocol on another split or on a few episodes, so that nobody has to copy its file."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hylo.catalogue.protocol import Protocol, Trial
from hylo.catalogue.variants import with_suffix
from hylo.core.digest import digest
from hylo.core.errors import BadArgument, BadInput, listed, unknown
from hylo.core.text import slug

_RSI = ("search", "gate")  # how the names of those splits begin
_RSI_NAMES = {"train": "search", "validation": "search_val"}
_MAX_SUFFIX = 40

_log = logging.getLogger(__name__)


def own_board_on(
    protocol: Protocol, split: str | None, episodes: int | None = None, tasks: Sequence[str] = ()
) -> Protocol:
    """The protocol for a run on `split`, or a quick trial. Its name keeps such cards off the real board."""
    moved = protocol if split is None else _moved(protocol, split)
    suffix = "" if moved == protocol else f"@{moved.benchmark.split}"
    _check_count(episodes)
    if episodes or tasks:
        ids = _task_ids(moved, [tasks] if isinstance(tasks, str) else tasks)
        moved = moved.model_copy(update={"trial": Trial(episodes=episodes, tasks=ids)})
        words = [f"{episodes}ep"] * bool(episodes) + [slug(task.rpartition("/")[2]) for task in ids]
        whole = "-".join(words)
        suffix += "@" + (whole if len(whole) <= _MAX_SUFFIX else f"{whole[:_MAX_SUFFIX]}-{digest(words)[:6]}")
    if not suffix:
        return protocol
    moved = moved.model_copy(update={"name": with_suffix(protocol.name, suffix)})
    moved.episodes()
    _log.info("This run goes on a board of its own, %s, whose cards are not for submitting.", moved.name)
    return moved


def _check_count(episodes: int | None) -> None:
    if episodes is not None and (type(episodes) is not int or episodes < 1):
        raise BadArgument(f"episodes must be a whole number from 1, not {episodes!r}")


def _task_ids(protocol: Protocol, names: Sequence[str]) -> list[str]:
    """In the protocol's order. A name is an id, or what follows its last `/`."""
    known, chosen = protocol.task_ids(), set[str]()
    for name in names:
        found = [name] if name in known else [task for task in known if task.endswith(f"/{name}")]
        if len(found) != 1:
            short = (task.rpartition("/")[2] for task in known)
            text = f"{name!r} could be {listed(found)}" if found else unknown("task", name, short)
            raise BadArgument(f"tasks: {protocol.name}: {text}", "--task")
        chosen.update(found)
    return [task for task in known if task in chosen]


def practice_split(protocol: Protocol, split: str, episodes: int | None = None) -> tuple[Protocol, list[int]]:
    """The protocol on a split that has no held-out episode, and its first `episodes` seeds."""
    if split == "heldout" or split.startswith("fresh:"):
        raise BadArgument(f"split {split}: training or choosing there makes the reported score too high")
    _check_count(episodes)
    chosen, seeds = _first_seeds(_moved(protocol, split), episodes)
    split = chosen.benchmark.split
    reported = set() if protocol.benchmark.split == split else set(protocol.episodes()[1])
    with suppress(BadInput):  # a benchmark need not have it
        reported.update(_moved(protocol, "heldout").episodes()[1])
    # With stored starts, a further look of the gate has the gate's own starts under other seeds.
    again = protocol.has_stored_starts and split.startswith("gate_r")
    if shared := reported.intersection(_moved(protocol, "gate").episodes()[1] if again else seeds):
        raise BadInput(
            f"{protocol.name}: its {split} split has held-out episodes, such as the seed {min(shared)}. "
            f"Training or choosing there makes the reported score too high. {_WAY_OUT}"
        )
    return chosen, seeds


_WAY_OUT = "Use a protocol that keeps some episodes apart, and report on that one"


def _moved(protocol: Protocol, split: str) -> Protocol:
    if protocol.benchmark.params.get("protocol") == "rsi":
        split = _RSI_NAMES.get(split, split)
    if split == protocol.benchmark.split:
        return protocol
    return protocol.on_rsi_split(split) if split.startswith(_RSI) else _with(protocol, split=split)


def _with(protocol: Protocol, **fields: Any) -> Protocol:
    return protocol.model_copy(update={"benchmark": protocol.benchmark.model_copy(update=fields)})


def _first_seeds(protocol: Protocol, count: int | None) -> tuple[Protocol, list[int]]:
    """A split grows if the benchmark takes its size as a param of its name, as the built-in ones do."""
    split, params = protocol.benchmark.split, protocol.benchmark.params

    def grown(size: int) -> tuple[Protocol, list[int]]:
        with suppress(BadInput):
            return (larger := _with(protocol, params=params | {split: size})), list(larger.episodes()[1])
        return protocol, []

    try:
        seeds, cause = list(protocol.episodes()[1]), ""
    except BadInput as error:
        seeds, cause = [], str(error).partition("\n")[0]
    if seeds and (count or 0) <= len(seeds):
        return protocol, seeds[:count]
    larger, more = grown(count or 1)
    if len(more) == count and more[: len(seeds)] == seeds:
        return larger, more
    if seeds:
        raise BadArgument(
            f"episodes: the {split} split has {len(seeds)} of each task, and cannot give {count}"
        )
    if more and count is None:
        raise BadArgument(f"episodes: {protocol.name} sets no size for its {split} split, so give one")
    raise BadInput(f"there is no {split} split ({cause}). {_WAY_OUT}")
