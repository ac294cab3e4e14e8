"""What we would have to guess to score a policy. Only the user knows, so a new run asks them first.

Stored cards were played under these guesses, so `verify` and rounds still make them.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from hylo.catalogue.protocol import Protocol
from hylo.core.errors import BadInput, listed
from hylo.core.plugins import traits_of
from hylo.core.text import printable
from hylo.engine.runner import LoadReport

_log = logging.getLogger(__name__)


def warn_of_settings(protocol: Protocol) -> None:
    for doubt in traits_of("environment", protocol.env.type).doubts(protocol.env.params):
        _log.warning("protocol %s: %s.", protocol.name, doubt)


def guesses_of(protocol: Protocol, seeds: Sequence[int]) -> Iterator[str]:
    """What keeps a new run on these seeds from giving the number that the protocol's author means."""
    for guess in traits_of("environment", protocol.env.type).guesses(protocol.env.params):
        yield f"protocol {protocol.name}: {guess}"
    for spec in protocol.perturb:
        if isinstance(levels := spec.params.get("levels"), list) and levels:
            met = Counter(seed % len(levels) for seed in seeds)
            counts = [met[place] for place in range(len(levels))]
            if max(counts) > 2 * min(counts) + 1:
                yield (
                    f"protocol {protocol.name}: its seeds meet the levels of {spec.type} very unequally "
                    f"({listed(counts, 10)} times), since the seed s takes level number s mod "
                    f"{len(levels)}. Use consecutive seeds, or a variant for each level"
                )


def refuse_guesses(protocol: Protocol, seeds: Sequence[int], loaded: LoadReport) -> None:
    if guesses := [*guesses_of(protocol, seeds), *loaded.guesses]:
        raise BadInput("\n".join(printable(f"{guess}.") for guess in guesses))
