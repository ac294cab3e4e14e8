"""Where the episodes that were played here differ from what a card states."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hylo.core.digest import chunks_hash, combined
from hylo.core.record import OUTCOMES
from hylo.core.scorecard import Scorecard
from hylo.review.check.figures import REMEDY, agrees
from hylo.review.verify.player import PlayedEpisode
from hylo.stats.estimates import Sample
from hylo.stats.pair_tests import contrast
from hylo.stats.significance import mcnemar
from hylo.store.provenance import machine
from hylo.store.replay import Replay
from hylo.store.report import OwnRun

_SCORE_MARGIN = 1e-4  # relative, or absolute for a score below 1
# Of the scores' size. Unlike a success, a score shows the least bias of 8-bit weights in every episode.
_SLIGHT_LEAD = 0.02


def differing_episodes(
    card: Scorecard, episodes: Sequence[PlayedEpisode], replay: Replay | None = None
) -> dict[str, str]:
    """How each episode differs from what the card states. A card from another tool states less."""
    evidence, found = card.evidence, {}
    for episode in episodes:
        record, key = episode.record, episode.record.key
        outcome = card.episodes[key]
        status = evidence.status.get(key) or {1.0: "success", 0.0: "failure", None: "error"}[outcome]
        pairs: dict[str, tuple[object, object]] = {}
        if "status" in evidence.model_fields_set or outcome != OUTCOMES[record.status]:
            pairs["status"] = status, record.status
        if evidence.steps:
            pairs["steps"] = evidence.steps[key], record.steps
        if evidence.interventions is not None:
            pairs["interventions"] = evidence.interventions.get(key, 0), record.interventions
        texts = [f"{name} {here}, not {stated}" for name, (stated, here) in pairs.items() if stated != here]
        stated, here = evidence.scores.get(key), record.score
        if (evidence.chunks or stated is not None) and not texts and not _same_score(stated, here):
            texts = [f"score {here}, not {stated}"]
        if not texts and replay is not None and record.chunks != chunks_hash(*replay[key]):
            texts = ["the episode used a different number of chunks than the replay holds"]
        if texts:
            found[key] = "; ".join(texts)
    return found


def _same_score(stated: float | None, here: float | None) -> bool:
    if stated is None or here is None:
        return stated is here
    return math.isclose(stated, here, rel_tol=_SCORE_MARGIN, abs_tol=_SCORE_MARGIN)


def mean_faults(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> Iterator[str]:
    """The means that `check` cannot always work out from the card."""
    fields = {"steps_mean": "steps", "safety_interventions_mean": "interventions", "holds_mean": "holds"}
    for name, field in fields.items():
        mean = sum(getattr(episode.record, field) for episode in episodes) / len(episodes)
        if (stated := card.metrics.get(name)) is not None and not agrees(stated, mean):
            yield f"metrics.{name}: it is {stated}, but the episodes give {mean}. {REMEDY}"


def other_starts(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> str | None:
    """The hash of the first states here, if the card states another."""
    here = combined({episode.record.key: episode.record.start for episode in episodes})
    return None if card.evidence.starts in (None, here) else here


def own_run(card: Scorecard, episodes: Sequence[PlayedEpisode], by_score: bool) -> OwnRun:
    """The card against the `episodes` that its policy played by itself. Unscored counts as unsolved."""
    claimed = {key for key, outcome in card.episodes.items() if outcome == 1}
    solved = {episode.record.key for episode in episodes if episode.record.status == "success"}
    scores = {one.record.key: one.record.score for one in episodes if one.record.score is not None}
    only_card, only_run = len(claimed - solved), len(solved - claimed)
    return OwnRun(
        n_solved=len(solved),
        n_episodes=len(episodes),
        only_card=only_card,
        only_run=only_run,
        p_value=float(mcnemar(only_card, only_run)),
        score_mean=float(np.mean(list(scores.values()))) if scores else None,
        score_p_value=_score_lead(card.evidence.scores, scores) if by_score else None,
        card_score_mean=card.metrics.get("score_mean"),
    )


def _score_lead(claimed: Mapping[str, float], played: Mapping[str, float]) -> float:
    """The one-sided p that the card's scores are the better. A lead that rounding could give is none."""
    keys = sorted(claimed.keys() & played.keys())
    ours, theirs = [claimed[key] for key in keys], [played[key] for key in keys]
    test = contrast(Sample.of_scores(ours), Sample.of_scores(theirs))
    leads = keys and (test.difference or 0) > _SLIGHT_LEAD * float(np.abs(theirs).mean())
    return test.p_first if leads else 1.0


def machine_differences(code: Mapping[str, Any], packages: Mapping[str, str]) -> list[str]:
    """What a card records that is different here. What it does not record excuses nothing."""
    theirs = code["packages"] if isinstance(code.get("packages"), dict) else {}
    pairs = [(name, code.get(name), here) for name, here in machine().items()]
    pairs += [
        (name, theirs.get(name), here) for name, here in ({"numpy": np.__version__} | dict(packages)).items()
    ]
    return [
        f"{name} ({there:.100} there, {here} here)"
        for name, there, here in pairs
        if isinstance(there, str) and there != here
    ]
