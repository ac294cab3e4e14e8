"""Retrying what an infrastructure fault spoiled, without giving a policy a second chance."""

from collections import Counter
from collections.abc import Callable, Iterator

from hylo.core.errors import InfraFault
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.pool import Pool
from hylo.engine.runner import BlockResult

INFRA_RETRIES = 2  # of one block, in one go
INFRA_STREAK = 5  # blocks in a row that stay wholly `infra_invalid` end it all


def infra_faults(records: list[Record]) -> list[Record]:
    return [record for record in records if record.status == "infra_invalid"]


def updated(earlier: list[Record], later: list[Record]) -> list[Record]:
    """A block's records after another attempt. All of it runs again, but only its faults are replaced."""
    pairs = zip(earlier or later, later, strict=True)
    return [new if old.status == "infra_invalid" else old for old, new in pairs]


def settle(
    pool: Pool,
    blocks: Iterator[Block],
    keep: Callable[[BlockResult], list[Record]],
    longest_streak: int = INFRA_STREAK,
) -> Iterator[Block]:
    """Each block once it is final. `keep` stores an attempt, and returns the block's records so far."""
    retries: Counter[int] = Counter()
    streak = 0
    for played in pool.results(blocks):
        records = keep(played)
        faults = infra_faults(records)
        if faults and retries[played.block.number] < INFRA_RETRIES:
            retries[played.block.number] += 1
            pool.retry(played.block)
            continue
        streak = streak + 1 if len(faults) == len(records) else 0
        if streak == longest_streak:
            raise InfraFault(
                f"{streak} blocks in a row met an infrastructure fault. The last: {faults[0].error}"
            )
        yield played.block
