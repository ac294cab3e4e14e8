"""Plays one card's episodes again, and gives it the level that they earn."""

from collections.abc import Iterator, Sequence

import numpy as np

from hylo.catalogue.rerun import inner_traits, why_not_rerun
from hylo.core.digest import chunks_hash, combined
from hylo.core.errors import BadInput
from hylo.core.models import Model
from hylo.core.record import OUTCOMES
from hylo.core.scorecard import Scorecard
from hylo.review.check.figures import REMEDY, agrees
from hylo.review.verify.replayer import FalseClaim, PlayedEpisode, Progress, Replayer, Unverifiable
from hylo.store import motion
from hylo.store.replay import Replay
from hylo.store.report import Level

_MAX_NAMED = 100  # differing episodes of one card


class Judgement(Model):
    level: Level = "self-reported"
    reason: str = ""
    faults: list[str] = []
    warnings: list[str] = []
    chunks: str | None = None  # the hash of the actions that were played
    motion: str | None = None
    settled: bool = True  # false if another machine, or other limits, might say more


def judge(card: Scorecard, replay: Replay | None, replayer: Replayer, progress: Progress) -> Judgement:
    """`replay` is already known to match the card's hash."""
    why, settled = why_not_rerun(card.agent), True
    named = why is None
    rerun: list[PlayedEpisode] = []
    differing: dict[str, str] = {}
    if why is None:
        try:
            artifacts = card.evidence.artifacts if card.evidence.chunks else None
            rerun = _without_faults(replayer.rerun(card.agent, artifacts, progress))
        except FalseClaim as error:
            return _misnamed(f"has {error}, unlike code.evidence.artifacts")
        except BadInput as error:
            why = f"its policy cannot be built from its spec ({str(error).splitlines()[0]:.300})"
        except Unverifiable as error:
            why, settled = f"it cannot be verified here: {error}", False
        else:
            if not (differing := _differing(card, rerun)):
                return _earned("re-run", "", card, rerun)
            count = f"{len(differing)} of {len(rerun)}"
            why = f"the built-in policy that it names gave other episodes here ({count})"

    if replay is None:
        # Each tool derives a policy's noise in its own way.
        if differing and (card.evidence.chunks or inner_traits(card.agent).noiseless):
            advice = "If rounding on this processor is the cause, attach the replay with `hylo bench submit`"
            return _refuted(card, rerun, differing, "its policy is run again", advice)
        return Judgement(reason=f"{why}, and it has no replay", settled=settled)

    errors = {key: card.evidence.steps.get(key, 0) for key, value in card.episodes.items() if value is None}
    try:
        played = _without_faults(replayer.replay(replay, errors, progress))
    except Unverifiable as error:
        return Judgement(reason=f"it cannot be verified here: {error}", settled=False)
    if unplayed := _differing(card, played, replay):
        return _refuted(card, played, unplayed, "its recorded actions are played again", REMEDY)
    if differing and not _could_be_arithmetic(card, rerun, played, differing):
        return _misnamed("does not return these actions")
    judgement = _earned("replayed", why, card, played)
    # Another processor or an earlier release can explain this, and so can a false claim.
    doubts = [f"agent: {why}, so only its actions were verified"] if named else []
    return judgement.model_copy(update={"settled": settled, "warnings": judgement.warnings + doubts})


def _misnamed(how: str) -> Judgement:
    fault = f"agent: the built-in policy that it names {how}. Name the policy that ran"
    return Judgement(reason="it did not run the policy that it names", faults=[fault])


def _without_faults(episodes: list[PlayedEpisode]) -> list[PlayedEpisode]:
    for episode in episodes:
        if episode.record.status == "infra_invalid":
            cause = (episode.record.error or "?").splitlines()[-1]
            raise Unverifiable(f"the simulator faulted in {episode.record.key} ({cause:.300})")
    return episodes


def _differing(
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
        if not texts and replay is not None and record.chunks != chunks_hash(*replay[key]):
            texts = ["the episode used a different number of chunks than the replay holds"]
        if texts:
            found[key] = "; ".join(texts)
    return found


def _could_be_arithmetic(
    card: Scorecard,
    rerun: Sequence[PlayedEpisode],
    played: Sequence[PlayedEpisode],
    differing: dict[str, str],
) -> bool:
    """Whether the named policy could have returned the recorded actions on another processor."""
    if inner_traits(card.agent).steady:
        scored = [key for key, outcome in card.episodes.items() if outcome is not None]
        return sum(key in differing for key in scored) <= len(scored) / 10
    # Both saw the same first observation, so nothing has had the time to grow.
    alike = [
        ours.opening.shape == theirs.opening.shape and np.allclose(ours.opening, theirs.opening, atol=0.01)
        for ours, theirs in zip(rerun, played, strict=True)
        if len(theirs.opening)
    ]
    return 2 * sum(alike) >= len(alike)


def _refuted(
    card: Scorecard, episodes: Sequence[PlayedEpisode], differing: dict[str, str], how: str, advice: str
) -> Judgement:
    reason = f"{len(differing)} of its {len(episodes)} episodes differ when {how}"
    if _starts_differ(card, episodes):
        advice = "They start differently here too, so compare code.packages with the simulator's version"
    named = [f"episodes.{key}: {text}" for key, text in list(differing.items())[:_MAX_NAMED]]
    return Judgement(reason=reason, faults=[f"episodes: {reason}. {advice}", *named])


def _earned(level: Level, reason: str, card: Scorecard, episodes: Sequence[PlayedEpisode]) -> Judgement:
    if faults := list(_mean_faults(card, episodes)):
        return Judgement(reason="its metrics are not those of its episodes", faults=faults)
    moves = {episode.record.key: episode.motion for episode in episodes if episode.motion}
    playable = 0 < sum(map(len, moves.values())) <= motion.MAX_BYTES
    drift = "code.evidence.starts: the start states differ here, though the outcomes are the same"
    return Judgement(
        level=level,
        reason=reason,
        warnings=[drift] if _starts_differ(card, episodes) else [],
        chunks=combined({episode.record.key: episode.record.chunks for episode in episodes}),
        motion=motion.motion_file(moves) if playable else None,
    )


def _mean_faults(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> Iterator[str]:
    """The means that `check` cannot always work out from the card."""
    fields = {"steps_mean": "steps", "safety_interventions_mean": "interventions", "holds_mean": "holds"}
    for name, field in fields.items():
        mean = sum(getattr(episode.record, field) for episode in episodes) / len(episodes)
        if (stated := card.metrics.get(name)) is not None and not agrees(stated, mean):
            yield f"metrics.{name}: it is {stated}, but the episodes give {mean}. {REMEDY}"


def _starts_differ(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> bool:
    here = combined({episode.record.key: episode.record.start for episode in episodes})
    return card.evidence.starts not in (None, here)
