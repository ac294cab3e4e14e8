"""What `verify` found for one card."""

from hylo.core.models import Model
from hylo.store.report import Level, OwnRun, Status, Trust


class Judgement(Model):
    level: Level = "self-reported"
    reason: str = ""
    faults: list[str] = []
    warnings: list[str] = []
    chunks: str | None = None  # the hash of the actions that were played
    starts: str | None = None  # the hash of the first states here, if the card states another
    motion: str | None = None
    own_run: OwnRun | None = None
    corrected: str | None = None  # the JSON of a card of what was played, if that is not what this one says
    settled: bool = True  # false if another machine, or other limits, might say more
    unfinished: bool = False  # the budget ran out, and a later run goes on

    @property
    def trust(self) -> Trust:
        status: Status = "failed" if self.faults else "pending" if self.unfinished else "checked"
        found = self.model_dump(include={"level", "reason", "starts", "own_run"})
        return Trust(**found, status=status, corrected=self.corrected is not None)


def not_yet(done: int, total: int) -> Judgement:
    so_far = f"{done} of its {total} episodes are done" if done else "the time ran out before its turn"
    reason = f"not yet checked: {so_far}, and a later run goes on from there"
    return Judgement(reason=reason, settled=False, unfinished=True)
