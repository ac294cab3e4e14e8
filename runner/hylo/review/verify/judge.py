"""Plays one card's episodes again, and gives it the level that they earn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.rerun import inner_traits, rerun_spec, why_not_rerun
from hylo.core.digest import combined
from hylo.core.errors import BadInput, listed
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text
from hylo.review.check.figures import REMEDY
from hylo.review.verify.differences import (
    differing_episodes,
    machine_differences,
    mean_faults,
    other_starts,
    own_run,
)
from hylo.review.verify.judgement import Judgement, not_yet
from hylo.review.verify.measures import measure_faults
from hylo.review.verify.player import PlayedEpisode, Player, PolicyFailed, Unfinished
from hylo.review.verify.replayer import PolicyBuild, SimulatorBuild, Unverifiable
from hylo.runtimes.sandbox import why_no_sandbox
from hylo.store import motion
from hylo.store.cards import with_results
from hylo.store.replay import Replay
from hylo.store.report import Level

REFUTED_BELOW = 0.001  # the one-sided p at which a card beats its own policy by more than luck

_RESULTS = {"steps", "status", "interventions", "scores", "measures", "measure_info", "endings"}
_MAX_NAMED = 100  # differing episodes of one card
_REPLAYING, _RUNNING = "its recorded actions are played again", "its policy is run again"

Played = Sequence[PlayedEpisode]


@dataclass
class Judge:
    """For one card, whose hashes `replay` and `model` match."""

    card: Scorecard
    replay: Replay | None
    model: Path | None
    player: Player
    protocol: Protocol
    simulator: SimulatorBuild  # this machine's
    portable: bool  # it gives the same episodes on every machine

    def __post_init__(self) -> None:
        self._elsewhere = machine_differences(self.card.code, self.simulator.packages)

    def judgement(self) -> Judgement:
        try:
            return self._judgement()
        except Unfinished as stop:
            return not_yet(stop.args[0], len(self.card.episodes))
        except Unverifiable as error:
            return Judgement(reason=f"it cannot be verified here: {error}", settled=False)

    @property
    def _named(self) -> str:
        return "its model" if self.model else "the built-in policy that it names"

    def _judgement(self) -> Judgement:
        if self.model and (lack := why_no_sandbox()):
            return self._without_model(f"there is no sandbox to run its model in ({lack})")
        if not self.model and (why_not := why_not_rerun(self.card.agent)):
            return self._replayed(why_not)
        try:
            return self._with_policy()
        except PolicyFailed as error:
            if not self.model:
                raise Unverifiable(f"its policy gave no answer ({error})") from None
            found = self._without_model(f"its model gave no answer within the sandbox's limits ({error})")
            return found.model_copy(update={"settled": False})  # this machine may have been short of memory

    def _without_model(self, why: str) -> Judgement:
        return self._replayed(why, f"agent: {why}, so only its actions were verified")

    def _replayed(self, why: str, *warnings: str) -> Judgement:
        """The judgement of a card whose policy cannot be asked."""
        if self.replay is None:
            return Judgement(reason=f"{why}, and it has no replay")
        self.player.load(None)
        played = self._play(self.replay)
        if differing := differing_episodes(self.card, played, self.replay):
            return (
                self._unconfirmed(played, differing)
                if self._elsewhere
                else self._refuted(played, differing, _REPLAYING)
            )
        return self._earned("replayed", why, played, warnings)

    def _with_policy(self) -> Judgement:
        evidence = self.card.evidence
        try:
            policy = self.player.load(rerun_spec(self.card.agent, self.model))
        except BadInput as error:
            cause = f"{str(error).splitlines()[0]:.400}"
            if evidence.chunks is None:  # another tool's policy of that name may take other params
                return Judgement(reason=f"its policy cannot be built from its spec ({cause})")
            return _misnamed(f"{self._named} cannot be built from this spec ({cause})")
        if not self.model and evidence.chunks and policy.artifacts != evidence.artifacts:
            files = listed(f"{name} ({found[:12]})" for name, found in policy.artifacts.items()) or "no files"
            return _misnamed(f"{self._named} has {files}, unlike code.evidence.artifacts")
        return self._run_again() if self.replay is None else self._asked(policy)

    def _asked(self, policy: PolicyBuild) -> Judgement:
        """The replay plays, and the policy is asked at each recorded call."""
        played = self._play(self.replay)
        departures = {episode.record.key: episode.departure for episode in played if episode.departure}
        if differing := differing_episodes(self.card, played, self.replay):
            # Where the physics drifted, the policy saw other states and gave other answers.
            if not (self._elsewhere or (not self.portable and differing.keys() <= departures.keys())):
                return self._refuted(played, differing, _REPLAYING)
        # A replay cannot show that the policy fails where the card says so.
        elif not departures and None not in self.card.episodes.values():
            return self._earned("re-run", "", played)
        # At its first call such a policy sees what it saw in the run, and its arithmetic is our own.
        at_once = {key: f"at step 0 it gives {how}" for key, (step, how) in departures.items() if step == 0}
        if at_once and not self.model and not policy.sees_images:
            advice = f"So {self._named} does not return these actions. Name the policy that ran"
            return self._refuted(played, at_once, "its policy is asked for its first actions", advice)
        return self._by_own_run(self._play(None))

    def _run_again(self) -> Judgement:
        """Without a replay, the policy simply plays."""
        card, played = self.card, self._play(None)
        if differing := differing_episodes(card, played):
            if card.evidence.chunks is None and inner_traits(card.agent).weights_param:
                count = f"{len(differing)} of {len(played)}"  # another tool has other weights under this name
                return Judgement(
                    reason=f"{self._named} gave other episodes here ({count}), and it has no replay"
                )
            if card.evidence.chunks == _chunks(played) and not self._elsewhere:  # of the very same actions
                return self._refuted(played, differing, _RUNNING)
        return self._by_own_run(played)

    def _play(self, replay: Replay | None) -> Played:
        steps = self.card.evidence.steps
        errors = {key: steps.get(key, 0) for key, value in self.card.episodes.items() if value is None}
        return self.player.play(replay, errors)

    def _by_own_run(self, alone: Played) -> Judgement:
        """What the policy played by itself takes the card's place, unless the card is far better."""
        if not (differing := differing_episodes(self.card, alone)):
            return self._earned("re-run", "", alone)
        run = own_run(self.card, alone, self.protocol.rank_by == "score")
        if (p := run.p_value) < REFUTED_BELOW:
            claim, own = f"{self.card.n_solved} of {run.n_episodes} episodes solved", f"solves {run.n_solved}"
        elif run.score_p_value is not None and (p := run.score_p_value) < REFUTED_BELOW:
            claim, own = f"a mean score of {run.card_score_mean:.4g}", f"gets {run.score_mean:.4g}"
        else:
            counted = run.model_copy(update={"n_differing": len(differing)})
            return self._measured("re-run", "", alone, []).model_copy(update={"own_run": counted})
        reason = f"the card has {claim}, but {self._named} {own} when it plays by itself"
        reason += f" (one-sided p = {p_text(p)})"
        fault = f"episodes: {reason}. Rounding does not explain that. Name the policy that ran"
        return Judgement(reason=reason, faults=[fault], own_run=run)

    def _unconfirmed(self, played: Played, differing: dict[str, str]) -> Judgement:
        """The physics may differ on this machine. Leaving out the replay would earn the card as much."""
        solved = sum(episode.record.status == "success" for episode in played)
        reason = (
            f"{len(differing)} of its {len(played)} episodes differ when {_REPLAYING}, on a machine that "
            f"differs from its own in {'; '.join(self._elsewhere)}. The card has {self.card.n_solved} "
            f"solved, and this machine {solved}"
        )
        doubt = "Other arithmetic can cause this, but so can an edited card: weigh the size of the gap"
        return Judgement(reason=reason, warnings=[f"episodes: {reason}. {doubt}"])

    def _refuted(
        self, played: Played, differing: dict[str, str], how: str, advice: str = REMEDY
    ) -> Judgement:
        reason = f"{len(differing)} of its {len(played)} episodes differ when {how}"
        if other_starts(self.card, played):
            advice = "They start differently here too, so compare the simulator's files with the run's"
        named = [f"episodes.{key}: {text}" for key, text in list(differing.items())[:_MAX_NAMED]]
        return Judgement(reason=reason, faults=[f"episodes: {reason}. {advice}", *named])

    def _earned(self, level: Level, reason: str, played: Played, warnings: Sequence[str] = ()) -> Judgement:
        """For a card whose outcomes and steps are those that were played."""
        if faults := list(mean_faults(self.card, played)):
            return Judgement(reason="its metrics are not those of its episodes", faults=faults)
        warnings, moved = list(warnings), other_starts(self.card, played)
        drifted = self._elsewhere or moved or any(episode.departure for episode in played)
        if self.card.evidence.chunks == _chunks(played) and not drifted:
            records = [episode.record for episode in played]
            if faults := measure_faults(self.card.evidence, records):
                return Judgement(reason="its measures are not those of its episodes", faults=faults)
        if moved:
            warnings.append(
                "code.evidence.starts: the start states differ here, though the outcomes are the same. "
                "The site goes by those that were played here"
            )
        return self._measured(level, reason, played, warnings)

    def _measured(self, level: Level, reason: str, played: Played, warnings: list[str]) -> Judgement:
        records = [episode.record for episode in played]
        ours = with_results(self.card, records, self.simulator.measures, self.protocol.measured())
        if level == "replayed":  # only the card knows why its policy failed
            endings = ours.code["evidence"].get("endings", {})
            stated = self.card.evidence.endings or {}
            endings |= {key: stated[key] for key in endings if ours.episodes[key] is None and key in stated}
        moves = motion.within_limit(
            {episode.record.key: episode.motion for episode in played if episode.motion}
        )
        return Judgement(
            level=level,
            reason=reason,
            warnings=warnings,
            starts=other_starts(self.card, played),
            chunks=_chunks(played),
            motion=motion.motion_file(moves) if moves else None,
            corrected=None if _shown(ours) == _shown(self.card) else ours.model_dump_json(indent=2),
        )


def _shown(card: Scorecard) -> object:
    """All of a card's results that a board, a table or a page may show."""
    return card.episodes, card.evidence.model_dump(include=_RESULTS)


def _chunks(played: Played) -> str:
    return combined({episode.record.key: episode.record.chunks for episode in played})


def _misnamed(how: str) -> Judgement:
    fault = f"agent: {how}. Name the policy that ran"
    return Judgement(reason="it did not run the policy that it names", faults=[fault])
