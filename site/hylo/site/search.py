"""The manual's search index, read from its built pages so that each address is the builder's own."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from hylo.site.script import script

_HEADING = re.compile(r'<h[1-3] id="([^"]*)">(.*?)</h[1-3]>', re.DOTALL)


def write_search_index(manual: Path) -> None:
    sections = [section for page in sorted(manual.glob("*.html")) for section in _sections(page)]
    (manual / "search.js").write_text(script(sections), encoding="utf-8")


def _sections(page: Path) -> Iterator[dict[str, str]]:
    _, *parts = _HEADING.split(page.read_text(encoding="utf-8").split("<!--text-->")[1])
    for place in range(0, len(parts), 3):
        anchor, heading, text = parts[place : place + 3]
        yield {
            "address": f"{page.name}#{anchor}" if place else page.name,
            "heading": _text(f"{parts[1]}: {heading}" if place else heading),
            "text": _text(text),
        }


def _text(markup: str) -> str:
    return " ".join(unescape(re.sub("<[^>]*>", "", markup)).split())
