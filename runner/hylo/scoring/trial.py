"""Playing a policy in order to choose between policies: nothing is written."""

import logging
from collections.abc import Iterator, Sequence

from hylo.core.environment import Task
from hylo.core.errors import BadInput, InfraFault
from hylo.core.record import Record
from hylo.engine.blocks import BlockPlan
from hylo.engine.pool import Pool
from hylo.engine.retries import INFRA_STREAK, settle, updated
from hylo.engine.runner import BlockResult

_log = logging.getLogger(__name__)


class Trial:
    """A loaded policy. `name` says which in messages, such as "candidate"."""

    def __init__(self, name: str, pool: Pool) -> None:
        self.name, self._pool, self._explained = name, pool, False
        try:
            self.loaded = pool.start()
        except BadInput as error:
            raise type(error)(f"the {name}: {error}") from None

    def play(self, tasks: Sequence[Task], seeds: Sequence[int]) -> Iterator[list[Record]]:
        """Each block's records. As in a run, only episodes that met an infrastructure fault go again."""
        plan = BlockPlan(tasks, seeds, self.loaded.block_size)
        numbers = plan.shard(1, 1)
        known: dict[int, list[Record]] = {}

        def keep(played: BlockResult) -> list[Record]:
            number = played.block.number
            known[number] = updated(known.get(number, []), played.records)
            return known[number]

        try:
            for records in settle(
                self._pool, map(plan.__getitem__, numbers), keep, min(INFRA_STREAK, len(numbers))
            ):
                self._explain(records)
                yield records
        except InfraFault as fault:
            raise InfraFault(
                f"no decision, since the {self.name}'s episodes could not be run: {fault}"
            ) from None

    def _explain(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.error is not None and not self._explained:
                self._explained = True
                _log.warning("The %s's first unscored episode, %s:\n%s", self.name, record.key, record.error)
