"""A run's episodes, for people: listed, step by step, or drawn."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import Arrays
from hylo.core.errors import BadInput, listed
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.store.replay import find_run
from hylo.store.runfolder import RunFolder

RunLike = str | os.PathLike[str]

_SHOWN = ("key", "status", "steps", "holds", "interventions", "instruction", "error")
_WIDEST_STATE = 4  # numbers; a wider one would push the actions off the screen


class EpisodeTrace(NamedTuple):
    record: Record
    arrays: Arrays  # a row for each observation, but for the chunks and the images


def list_episodes(run: RunLike) -> list[dict[str, Any]]:
    """The finished episodes of a run, each with its status and steps.

    Args:
        run: a run folder, or the card that the run wrote.
    """
    return [_summary(record) for record in _open(run).records()]


def read_episode(run: RunLike, episode: str) -> EpisodeTrace:
    """One episode's record, and the arrays of its trace.

    Args:
        run: a run folder, or the card that the run wrote.
        episode: an episode's key, or an end of it that only one key has, such as `random#20003`.
    """
    folder = _open(run)
    keys = [key for number in folder.numbers for key in folder.plan[number].keys]
    wanted = episode.strip()
    ending = f"#{wanted}" if wanted.isdecimal() else wanted
    found = [wanted] if wanted in keys else [key for key in keys if key.endswith(ending)]
    if len(found) > 1:
        raise BadInput(f"{run}: {episode!r} could be {listed(found)}; give more of the key")
    if not found:
        raise BadInput(
            f"{run}: there is no episode {episode!r} among {listed(keys, 2)}. Leave it out to list them"
        )
    return EpisodeTrace(*folder.trace(found[0]))


def plot_episode(run: RunLike, episode: str, path: str | os.PathLike[str]) -> None:
    """Draw an episode's path, actions, holds and interventions.

    Args:
        run: a run folder, or the card that the run wrote.
        episode: an episode's key, or an end of it that only one key has, such as `random#20003`.
        path: the image to write: `.png`, `.jpg`, `.webp` or `.pdf`.
    """
    from hylo.tools.trace_plot import save_plot

    # Only an installed plug-in has traits, so a run folder from elsewhere can make us load no other code.
    scene = traits_of("environment", _open(run).manifest.protocol["env"]["type"]).scene
    save_plot(*read_episode(run, episode), scene, Path(path))


def _open(run: RunLike) -> RunFolder:
    path = Path(run)
    if not path.is_file():
        return RunFolder.open(path)
    card = Scorecard.load(path)
    place = find_run(card, path)
    if place is None or (folder := RunFolder.open(place)).manifest.config_digest != card.config_digest:
        raise BadInput(
            f"{path}: this card's run is not here. Traces stay on the machine that made them, "
            "so run the policy again with `hylo bench run`"
        )
    return folder


def _summary(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _SHOWN}


def episode_json(trace: EpisodeTrace) -> dict[str, Any]:
    """The record, and under `trace` every array but the images, with null for what is not finite."""

    def plain(array: NDArray[Any]) -> Any:
        values = array.astype(object)
        if array.dtype.kind == "f":
            values[~np.isfinite(array)] = None
        return values.tolist()

    arrays = {name: plain(array) for name, array in trace.arrays.items() if not name.startswith("image")}
    return _summary(trace.record) | {"trace": arrays}


def episodes_text(episodes: list[dict[str, Any]]) -> str:
    def note(episode: dict[str, Any]) -> str:
        # The last line of a traceback names the exception.
        return str(episode["error"] or episode["instruction"]).rstrip().rpartition("\n")[2][:100]

    rows = [[*(str(episode[name]) for name in _SHOWN[:5]), note(episode)] for episode in episodes]
    return _table([["episode", *_SHOWN[1:5], "instruction or error"], *rows])


def episode_text(trace: EpisodeTrace) -> str:
    """What never changes, then a line for each observation with the action that followed it."""
    record, arrays = trace
    lines = [
        f"{record.key}: {record.status} after {record.steps} steps, "
        f"with {record.holds} holds and {record.interventions} interventions",
        f"instruction: {record.instruction}",
    ]
    columns, wide = {"step": list(map(str, arrays["step"].tolist()))}, []
    for name in (name for name in arrays if name.startswith("state.")):
        label, values = name.removeprefix("state."), arrays[name].reshape(len(arrays[name]), -1)
        if values.shape[1] > _WIDEST_STATE:
            wide.append(label)
        elif (values == values[0]).all():
            lines.append(f"{label}: {_numbers(values[0]).strip()}")
        else:
            columns[label] = list(map(_numbers, values))
    if wide:
        lines.append(f"only with --json: {', '.join(wide)}")
    columns["action"] = [_numbers(row) if np.isfinite(row).all() else "" for row in arrays["executed"]]
    columns["event"] = [_event(trace, step) for step in range(len(arrays["step"]))]
    table = _table([list(columns), *map(list, zip(*columns.values(), strict=True))])
    cause = ["", *record.error.split("\n")] if record.error else []
    return "\n".join([*map(printable, lines), "", table, *map(printable, cause)])


def _event(trace: EpisodeTrace, step: int) -> str:
    record, arrays = trace
    events = ["hold"] if arrays["held"][step] else []
    if arrays["intervened"][step]:
        events.append(f"intervention on {' '.join(_numbers(arrays['proposed'][step]).split())}")
    if step == record.steps:
        events.append(record.status)
    return ", ".join(events)


def _numbers(values: NDArray[Any]) -> str:
    return " ".join(
        f"{value:z6.3f}" if not abs(value) >= 1e6 else f"{value:.2e}" for value in values.tolist()
    )


def _table(rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
