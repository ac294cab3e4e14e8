"""Plays one card's episodes again, and gives it the level that they earn."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hylo.catalogue.rerun import inner_traits, rerun_spec, why_not_rerun
from hylo.core.digest import chunks_hash, combined
from hylo.core.errors import BadInput, listed
from hylo.core.record import OUTCOMES
from hylo.core.scorecard import Scorecard
from hylo.review.check.figures import REMEDY, agrees
from hylo.review.verify.judgement import Judgement, not_yet
from hylo.review.verify.player import PlayedEpisode, Player, PolicyFailed, Unfinished
from hylo.review.verify.replayer import PolicyBuild, Unverifiable
from hylo.runtimes.sandbox import why_no_sandbox
from hylo.store import motion
from hylo.store.provenance import machine
from hylo.store.replay import Replay
from hylo.store.report import Level

_MAX_NAMED = 100  # differing episodes of one card
_SCORE_MARGIN = 1e-4  # relative, or absolute for a score below 1


def judge(
    card: Scorecard, replay: Replay | None, model: Path | None, player: Player, packages: Mapping[str, str]
) -> Judgement:
    """`replay` and `model` match the card's hashes. `packages` are the simulator's on this machine."""
    try:
        return _Trial(card, replay, player, packages).judgement(model)
    except Unfinished as stop:
        return not_yet(stop.args[0], len(card.episodes))
    except Unverifiable as error:
        return Judgement(reason=f"it cannot be verified here: {error}", settled=False)


class _Trial:
    def __init__(
        self, card: Scorecard, replay: Replay | None, player: Player, packages: Mapping[str, str]
    ) -> None:
        self._card, self._replay, self._player, self._packages = card, replay, player, dict(packages)

    def judgement(self, model: Path | None) -> Judgement:
        card = self._card
        if model and (lack := why_no_sandbox()):
            why = f"there is no sandbox to run its model in ({lack})"
            return self._replayed(why, f"agent: {why}, so only its actions were verified")
        if not model and (why_not := why_not_rerun(card.agent)):
            return self._replayed(why_not)
        named = "its model" if model else "the built-in policy that it names"
        try:
            policy = self._player.load(rerun_spec(card.agent, model))
        except BadInput as error:
            cause = f"{str(error).splitlines()[0]:.400}"
            if card.evidence.chunks is None:  # another tool's policy of that name may take other params
                return Judgement(reason=f"its policy cannot be built from its spec ({cause})")
            return _misnamed(f"{named} cannot be built from this spec ({cause})")
        if not model and card.evidence.chunks and policy.artifacts != card.evidence.artifacts:
            files = listed(f"{name} ({found[:12]})" for name, found in policy.artifacts.items()) or "no files"
            return _misnamed(f"{named} has {files}, unlike code.evidence.artifacts")
        self._packages |= policy.packages
        try:
            return self._rerun(named, policy)
        except PolicyFailed as error:
            if not model:
                raise Unverifiable(f"its policy gave no answer ({error})") from None
            why = f"its model gave no answer within the sandbox's limits ({error})"
            return self._replayed(why, f"agent: {why}, so only its actions were verified")

    def _replayed(self, why: str, *warnings: str) -> Judgement:
        if self._replay is None:
            return Judgement(reason=f"{why}, and it has no replay")
        self._player.load(None)
        played = self._play()
        if differing := _differing(self._card, played, self._replay):
            return self._mismatch(played, differing, "its recorded actions are played again", REMEDY)
        return _earned("replayed", why, self._card, played, warnings)

    def _rerun(self, named: str, policy: PolicyBuild) -> Judgement:
        card, played = self._card, self._play()
        differing = _differing(card, played, self._replay)
        if differing and self._replay is not None:
            return self._mismatch(played, differing, "its recorded actions are played again", REMEDY)
        if differing:
            # Each tool derives a policy's noise in its own way.
            if card.evidence.chunks is None and not inner_traits(card.agent).noiseless:
                count = f"{len(differing)} of {len(played)}"
                return Judgement(reason=f"{named} gave other episodes here ({count}), and it has no replay")
            advice = "If rounding is the cause, attach the replay with `hylo bench submit`"
            return self._mismatch(played, differing, "its policy is run again", advice)
        departures = {episode.record.key: episode.departure for episode in played if episode.departure}
        if not departures:
            return _earned("re-run", "", card, played)
        # At its first call the policy sees what it saw in the run, so no drift of the simulator explains it.
        certain = not (policy.sees_images or _other_starts(card, played))
        certain = certain and any(departure.step == 0 for departure in departures.values())
        texts = {key: f"at step {step} the policy gives {how}" for key, (step, how) in departures.items()}
        advice = f"So {named} does not return these actions. Name the policy that ran"
        return self._mismatch(played, texts, "its policy is asked at each recorded call", advice, certain)

    def _play(self) -> list[PlayedEpisode]:
        steps = self._card.evidence.steps
        errors = {key: steps.get(key, 0) for key, value in self._card.episodes.items() if value is None}
        return self._player.play(self._replay, errors)

    def _mismatch(
        self,
        played: Sequence[PlayedEpisode],
        differing: dict[str, str],
        how: str,
        advice: str,
        certain: bool = False,
    ) -> Judgement:
        """Refuted, unless the card comes from another kind of machine, whose arithmetic may be the cause."""
        reason = f"{len(differing)} of its {len(played)} episodes differ when {how}"
        if not certain and (others := machine_differences(self._card.code, self._packages)):
            reason += f", on a machine that differs from its own in {'; '.join(others)}"
            solved = sum(episode.record.status == "success" for episode in played)
            reason += f". The card has {self._card.n_solved} solved, and this machine {solved}"
            doubt = "Other arithmetic can cause this, but so can an edited card: weigh the size of the gap"
            return Judgement(reason=reason, warnings=[f"episodes: {reason}. {doubt}"])
        if _other_starts(self._card, played):
            advice = "They start differently here too, so compare the simulator's files with the run's"
        named = [f"episodes.{key}: {text}" for key, text in list(differing.items())[:_MAX_NAMED]]
        return Judgement(reason=reason, faults=[f"episodes: {reason}. {advice}", *named])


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


def _misnamed(how: str) -> Judgement:
    fault = f"agent: {how}. Name the policy that ran"
    return Judgement(reason="it did not run the policy that it names", faults=[fault])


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


def _earned(
    level: Level,
    reason: str,
    card: Scorecard,
    episodes: Sequence[PlayedEpisode],
    warnings: Sequence[str] = (),
) -> Judgement:
    if faults := list(_mean_faults(card, episodes)):
        return Judgement(reason="its metrics are not those of its episodes", faults=faults)
    moves = {episode.record.key: episode.motion for episode in episodes if episode.motion}
    moves = motion.within_limit(moves)
    starts = _other_starts(card, episodes)
    drift = (
        "code.evidence.starts: the start states differ here, though the outcomes are the same. "
        "The site goes by those that were played here"
    )
    return Judgement(
        level=level,
        reason=reason,
        warnings=[*warnings, drift] if starts else list(warnings),
        starts=starts,
        chunks=combined({episode.record.key: episode.record.chunks for episode in episodes}),
        motion=motion.motion_file(moves) if moves else None,
    )


def _mean_faults(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> Iterator[str]:
    """The means that `check` cannot always work out from the card."""
    fields = {"steps_mean": "steps", "safety_interventions_mean": "interventions", "holds_mean": "holds"}
    for name, field in fields.items():
        mean = sum(getattr(episode.record, field) for episode in episodes) / len(episodes)
        if (stated := card.metrics.get(name)) is not None and not agrees(stated, mean):
            yield f"metrics.{name}: it is {stated}, but the episodes give {mean}. {REMEDY}"


def _other_starts(card: Scorecard, episodes: Sequence[PlayedEpisode]) -> str | None:
    here = combined({episode.record.key: episode.record.start for episode in episodes})
    return None if card.evidence.starts in (None, here) else here
