"""BibTeX entries for the site's pages. Titles and names are a stranger's text, and stay text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from hylo.results.latex_text import escape
from hylo.site.listing import day


def bibtex(
    key: str,
    title: str,
    *,
    authors: Sequence[str] = (),
    url: str | None = None,
    time: float | None = None,
    note: str = "",
) -> str:
    """The year is that of `time`, unless `url` is a preprint with a year of its own."""
    preprint = re.fullmatch(
        r"https?://arxiv\.org/(?:abs|pdf)/((\d\d)\d\d\.\d{4,5})(?:v\d+)?(?:\.pdf)?/?", url or ""
    )
    date = day(time) or ""
    fields = {
        "title": f"{{{_text(title)}}}",
        "author": " and ".join(map(_author, authors)),
        "year": f"20{preprint[2]}" if preprint else date[:4],
        "eprint": preprint[1] if preprint else "",
        "archivePrefix": "arXiv" if preprint else "",
        "url": quote(url or "", safe="/:?=&%#+,@~"),
        "note": _text(note),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{re.sub('[^A-Za-z0-9_.-]+', '-', key)},\n{lines}}}"


def _text(text: str) -> str:
    """BibTeX counts every brace, even one after a backslash."""
    braces = {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
    return "".join(braces.get(part) or escape(part) for part in re.split("([{}])", text))


def _author(name: str) -> str:
    """A list that was written as one line stays as it is."""
    if first := re.fullmatch(r"([^,]+?),? et al\.?", name):
        return f"{_text(first[1])} and others"
    return f"{{{_text(name)}}}" if name.count(",") > 1 else _text(name)
