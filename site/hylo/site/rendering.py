"""Jinja, with the filters that write the site's numbers and text."""

import re
import shlex
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape
from pydantic_core import to_json

from hylo.core.parsing import dump_yaml
from hylo.core.text import p_text, printable
from hylo.results.metric import SUCCESS
from hylo.results.sheet import rank_range_text
from hylo.results.verdicts import brief_grounds, lead, limit
from hylo.site.badges import xml_text
from hylo.site.listing import day
from hylo.site.trust import public_reason


def templates(**shared: Any) -> Callable[[str], Template]:
    """Finds a template by its name. Each can use `shared`, and the macros of parts.html as `parts`."""
    jinja = Environment(
        loader=FileSystemLoader(str(files("hylo.templates") / "site")),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    jinja.filters.update(
        day=lambda time: day(time) or "–",
        grounds=brief_grounds,
        interval=SUCCESS.interval,
        json=lambda data: to_json(data).decode(),
        lead=lead,
        limit=limit,
        lines=_lines,
        mean=lambda value: "–" if value is None else f"{value:.1f}",
        p=p_value,
        p_is=lambda p: f"p {'' if p < 0.001 else '= '}{p_value(p)}",
        percent=SUCCESS.figure,
        place=lambda share: f"{100 * share:.4g}",
        public=public_reason,
        quoted=lambda text: shlex.quote(printable(text)),
        sentence=lambda clause: f"{clause[:1].upper()}{clause[1:]}.",
        span=rank_range_text,
        width=_width,
        xml=xml_text,
        yaml=dump_yaml,
    )
    jinja.globals.update(shared)
    # A site calls these some hundred thousand times, with few distinct arguments.
    macros = vars(jinja.get_template("parts.html").module)
    cached = {name: lru_cache(maxsize=2048)(macro) for name, macro in macros.items() if name[0] != "_"}
    jinja.globals["parts"] = SimpleNamespace(**cached)

    @cache
    def find(name: str) -> Template:
        template = jinja.get_template(name)
        template.globals = dict(template.globals)  # Jinja's chain of them is slow to copy for each page
        return template

    return find


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else p_text(p)


def _shown(value: Any) -> Any:
    """Applied to all that a template prints, before Jinja escapes its markup."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _lines(text: str) -> Markup:
    """Text that keeps its line breaks and tabs."""
    text = text.rstrip("\n")
    if text.replace("\n", "").isprintable():
        return escape(text)
    parts = re.split(r"(\r?\n|\t)", text)
    return escape("".join(part if place % 2 else _shown(part) for place, part in enumerate(parts)))


@lru_cache(maxsize=4096)
def _width(text: str) -> int:
    """About how many pixels a badge's text takes."""
    return round(sum(11 if unicodedata.east_asian_width(mark) in "WF" else 6.3 for mark in printable(text)))
