"""A card's badge: its score, its rank and how far it is checked."""

import re
from functools import cache

from jinja2 import Template
from markupsafe import escape

from hylo.core.text import printable
from hylo.site.lines import Line, ListedRanking
from hylo.site.listing import ListedCard, Listing
from hylo.store.report import FAILED


class Badges:
    """Those of one board. Many differ only in the card's name, so each look is rendered once."""

    def __init__(self, template: Template, listing: Listing, ranking: ListedRanking) -> None:
        self._ranking = ranking

        @cache
        def look(value: str, standing: str) -> tuple[str, str, str]:
            return template.render(
                title=listing.title, board=listing.board, value=value, standing=standing
            ).partition("<title>")

        self._look = look

    def of(self, line: Line, entry: ListedCard) -> str:
        before, title, after = self._look(self._value(line, entry), entry.standing)
        return f"{before}{title}{escape(xml_text(printable(entry.name)))}{after}"

    def _value(self, line: Line, entry: ListedCard) -> str:
        if entry.row.failed:  # its address must keep working, but shows no score
            return FAILED
        if line.rank is None:
            place = "privileged" if entry.card.evidence.privileged and not line.left_out else "not ranked"
        else:
            place = f"rank {line.rank}" if line.entry else f"method's rank {line.rank}"
            if (sharing := self._ranking.sharing[line.rank]) > 1:
                place += f" ({sharing}-way tie)"
        parts = (
            line.metric.named(entry.row.mean),
            place,
            "imported" if entry.card.evidence.imported else "",
            entry.standing,
            "dropped on fresh episodes" if entry.fresh and entry.fresh.dropped else "",
        )
        return " · ".join(filter(None, parts))


def xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", text)
