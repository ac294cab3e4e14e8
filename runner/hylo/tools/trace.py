"""A run's episodes, for people: listed, step by step, or drawn."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hylo.catalogue.protocol import ProtocolLike
from hylo.catalogue.variants import episode_levels
from hylo.core.environment import SCORE, Arrays, task_of
from hylo.core.errors import BadArgument, BadInput
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.state_slice import state_slice
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.engine.endings import ending_of
from hylo.engine.trace import column
from hylo.results.failures import failures_text, reason_of
from hylo.results.shapes import EpisodeSummary
from hylo.tools.episodes import CardEpisodes, Episodes, RunLike, find_key, open_episodes, perturbations_of

_SHOWN = ("key", "status", "steps", "holds", "interventions", "instruction", "error")
_WIDEST_STATE = 4  # numbers shown unasked; more would push the actions off the screen
_MAX_PANELS = 8


class EpisodeTrace(NamedTuple):
    record: Record
    arrays: Arrays  # a row for each observation, but for the chunks and the images


class StatePart(NamedTuple):
    """Some neighbouring numbers of one state, with a row for each observation."""

    label: str
    first: int
    values: NDArray[Any]


def list_episodes(run: RunLike) -> list[EpisodeSummary]:
    """The finished episodes of a run, each with its status, steps and measures, and why it failed.

    Args:
        run: a run folder, or a card whose run or replay is here. Without the run, `holds` is None.
    """
    return listing(open_episodes(run))[0]


def listing(episodes: Episodes) -> tuple[list[EpisodeSummary], str | None]:
    """Each episode, and a line on how the failures divide."""
    records = list(episodes.records())
    untold = {"holds": None} if isinstance(episodes, CardEpisodes) else {}
    line = failures_text(records, episodes.measure_info) if episodes.has_success else None
    return [cast(EpisodeSummary, _summary(record, episodes) | untold) for record in records], line


def read_episode(run: RunLike, episode: str, *, protocol: ProtocolLike | None = None) -> EpisodeTrace:
    """One episode's record, and the arrays of its trace.

    Args:
        run: a run folder, or a card. If the card's run is gone, the episode is played again from its replay.
        episode: an episode's key, or an end of it that only one key has, such as `random#20003`.
        protocol: the protocol for playing a replay, if it is neither installed nor this repository's.
    """
    return trace_of(open_episodes(run, protocol), episode)


def plot_episode(
    run: RunLike,
    episode: str,
    path: str | os.PathLike[str],
    *,
    states: Sequence[str] = (),
    protocol: ProtocolLike | None = None,
) -> None:
    """Draw an episode's path, states, score, measures, actions, holds and interventions.

    Args:
        run: a run folder, or a card. If the card's run is gone, the episode is played again from its replay.
        episode: an episode's key, or an end of it that only one key has, such as `random#20003`.
        path: the image to write: `.png`, `.svg`, `.pdf`, `.jpg` or `.webp`.
        states: the states to draw, each as `NAME`, `NAME[4]` or `NAME[4:7]`. By default, those that change.
        protocol: the protocol for playing a replay, if it is neither installed nor this repository's.
    """
    episodes = open_episodes(run, protocol)
    plot_trace(episodes, trace_of(episodes, episode), Path(path), states)


def trace_of(episodes: Episodes, episode: str) -> EpisodeTrace:
    with process_restored():
        return EpisodeTrace(*episodes.trace(find_key(episodes.keys, episode, episodes.path)))


def plot_trace(episodes: Episodes, trace: EpisodeTrace, path: Path, states: Sequence[str]) -> None:
    from hylo.tools.trace_plot import save_plot

    parts = (
        _chosen(trace.arrays, states) or [p for p in _states(trace.arrays) if not _is_still(p)][:_MAX_PANELS]
    )
    panels = {label: {str(i): row for i, row in enumerate(values.T, first)} for label, first, values in parts}
    with process_restored():
        # Only an installed plug-in has traits, so a run folder from elsewhere can make us load no other code.
        save_plot(*trace, panels, traits_of("environment", episodes.env_type).scene, path)


def _states(arrays: Arrays, prefix: str = "state.") -> list[StatePart]:
    return [
        StatePart(name.removeprefix("state."), 0, array.reshape(len(array), -1))
        for name, array in arrays.items()
        if name.startswith(prefix) and array.size
    ]


def _chosen(arrays: Arrays, wanted: Sequence[str]) -> list[StatePart]:
    kinds = ("state.", "shown.", "privileged.")
    known = {part.label: part.values for kind in kinds for part in _states(arrays, kind)}
    widths, parts = {name: values.shape[1] for name, values in known.items()}, []
    for text in [wanted] if isinstance(wanted, str) else wanted:
        try:
            name, columns = state_slice(text if text in known else text.removeprefix("state."), widths)
        except BadInput as error:
            raise BadArgument(f"states: {error}", "--state") from None
        parts.append(StatePart(text, columns.start, known[name][:, columns]))
    return parts


def _is_still(part: StatePart) -> bool:
    return bool((part.values == part.values[0]).all())


def _summary(record: Record, source: Episodes | None) -> dict[str, Any]:
    optional: dict[str, Any] = {
        "score": record.score,
        "measures": record.measures,
        "reason": _reason(record, source),
    }
    optional["levels"] = (source and episode_levels(perturbations_of(source), record.key)) or None
    given = {name: value for name, value in optional.items() if value is not None}
    return {name: getattr(record, name) for name in _SHOWN} | given


def _reason(record: Record, source: Episodes | None) -> str | None:
    if source is None or (record.status == "failure" and not source.has_success):
        return None
    return reason_of(record, source.measure_info)


def episode_json(trace: EpisodeTrace, source: Episodes | None = None) -> dict[str, Any]:
    """The record, and under `trace` every array but the images, with null for what is not finite."""

    def plain(array: NDArray[Any]) -> Any:
        values = array.astype(object)
        if array.dtype.kind == "f":
            values[~np.isfinite(array)] = None
        return values.tolist()

    arrays = {name: plain(array) for name, array in trace.arrays.items() if not name.startswith("image")}
    return _summary(trace.record, source) | {"trace": arrays}


def episodes_text(episodes: Sequence[Mapping[str, Any]]) -> str:
    def note(episode: Mapping[str, Any]) -> str:
        # The last line of a traceback names the exception.
        return str(episode["error"] or episode["instruction"]).rstrip().rpartition("\n")[2][:100]

    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

    names = [*_SHOWN[1:5], *(["score"] if any("score" in episode for episode in episodes) else [])]
    names += ["reason"] if any("reason" in episode for episode in episodes) else []
    kinds = list(episodes[0].get("levels", ())) if episodes else []
    rows = [
        [
            one["key"],
            *(cell(one["levels"][kind]) for kind in kinds),
            *(cell(one.get(n)) for n in names),
            note(one),
        ]
        for one in episodes
    ]
    return _table([["episode", *kinds, *names, "instruction or error"], *rows])


def episode_text(trace: EpisodeTrace, states: Sequence[str] = (), source: Episodes | None = None) -> str:
    """What never changes, then a line for each observation with the action that followed it."""
    record, arrays = trace
    lines = [
        f"{record.key}: {record.status} after {record.steps} steps, "
        f"with {record.holds} holds and {record.interventions} interventions",
        f"instruction: {record.instruction}",
        *_measure_lines(record, source),
    ]
    columns = {"step": list(map(str, arrays["step"].tolist()))}
    for part in _chosen(arrays, states) or _states(arrays):
        label, _, values = part
        if not states and (width := values.shape[1]) > _WIDEST_STATE:
            lines.append(f"{label} has {width} numbers; --state '{label}[{_WIDEST_STATE}:]' shows the rest")
            label, values = f"{label}[:{_WIDEST_STATE}]", values[:, :_WIDEST_STATE]
        if not states and _is_still(part._replace(values=values)):
            lines.append(f"{label}: {_numbers(values[0]).strip()}")
        else:
            columns[f"state.{label}" if label in ("step", "score", "action", "event") else label] = list(
                map(_numbers, values)
            )
    milestones = _milestones(arrays, source)
    for name, values in arrays.items():
        if (name == SCORE or name.startswith("measures.")) and name not in milestones:
            label = name.removeprefix("measures.")
            columns[name if label in (*columns, "action", "event") else label] = list(
                map(_numbers, values[:, None])
            )
    columns["action"] = [_numbers(row) if np.isfinite(row).all() else "" for row in arrays["executed"]]
    columns["event"] = [_event(trace, step, milestones.values()) for step in range(len(arrays["step"]))]
    table = _table([list(columns), *map(list, zip(*columns.values(), strict=True))])
    cause = ["", *record.error.split("\n")] if record.error else []
    return "\n".join([*map(printable, lines), "", table, *map(printable, cause)])


def _measure_lines(record: Record, source: Episodes | None) -> Iterator[str]:
    if (ending := ending_of(record)) and (reason := _reason(record, source)):
        yield f"why: it {reason}" + ("" if reason == ending else f", and {ending}")
    for kind, level in episode_levels(perturbations_of(source), record.key).items() if source else ():
        yield f"{kind}: level {level:g}"
    if record.score is not None:
        yield f"score: {record.score:.6g}"
    for info in source.measure_info if source else ():
        if not info.milestone and (value := (record.measures or {}).get(info.name)) is not None:
            needed = info.thresholds.get(task_of(record.key))
            counts = "" if needed is None else f" ({needed:g} would count as solved)"
            yield f"{info.name}: {value:g} {info.unit}".rstrip() + counts


def _milestones(arrays: Arrays, source: Episodes | None) -> dict[str, tuple[int | None, str]]:
    """For each milestone's array, the step at which it was first met, and its words."""
    return {
        name: (next(iter(np.flatnonzero(arrays[name] == 1).tolist()), None), info.milestone)
        for info in (source.measure_info if source else ())
        if info.milestone and (name := column(info.name)) in arrays
    }


def _event(trace: EpisodeTrace, step: int, milestones: Iterable[tuple[int | None, str]]) -> str:
    record, arrays = trace
    events = ["hold"] if arrays["held"][step] else []
    if arrays["intervened"][step]:
        events.append(f"intervention on {' '.join(_numbers(arrays['proposed'][step]).split())}")
    events += [words for first, words in milestones if first == step]
    if step == record.steps:
        events.append(record.status)
    return ", ".join(events)


def _numbers(values: NDArray[Any]) -> str:
    return " ".join(
        f"{value:z6.3f}" if not abs(value) >= 1e6 else f"{value:.2e}" for value in values.tolist()
    )


def _table(rows: list[list[str]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, texts)) for texts in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
