"""Citations, as BibTeX and LaTeX set them, and the address that they give."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml

from hylo.bench import BadInput, build_site
from hylo.catalogue.methods import read_method
from hylo.catalogue.schema import json_schema
from hylo.site.bibtex import bibtex
from hylo.site.settings import load_settings
from support import ROOT, hylo, require
from support.methods import put_card, write_record
from support.sites import AWKWARD_NAMES, Page

IN_2026 = 1_780_000_000
# A record's `authors`, as `abbrv` lists them, and as `plainnat` cites them.
NAMES = [
    ("Physical Intelligence", "Physical Intelligence", "Physical Intelligence"),
    ("[The hylo-bench maintainers]", "The hylo-bench maintainers", "The hylo-bench maintainers"),
    ("Institute for Mind and Body", "Institute for Mind and Body", "Institute for Mind and Body"),
    ("'{Black Forest}'", "Black Forest", "Black Forest"),
    ("{Smith, Jones and Sons}", "Smith, Jones and Sons", "Smith, Jones and Sons"),
    ("[{École Normale}, Jane Doe]", r"\'Ecole Normale and J. Doe", r"\'Ecole Normale and Doe"),
    ("José Núñez", r"J. N\'u\~nez", r"N\'u\~nez"),
    ("[Émile Šimek, Łukasz Øre]", r"\'E. \vSimek and \L. \Ore", r"\vSimek and \Ore"),
    ("Jan van der Berg", "J. van der Berg", "van der Berg"),
    ("van der Berg, Jan Willem", "J. W. van der Berg", "van der Berg"),
    ("Luc Van Gool", "L. Van Gool", "Van Gool"),
    ("Doe, Jane", "J. Doe", "Doe"),
    ("['Ruiz Gil, Ana Sol', J.K. Li]", "A. S. Ruiz Gil and J. K. Li", "Ruiz Gil and Li"),
    ("Ana Ruiz, Li Wei", "Ana Ruiz, Li Wei", "Ana Ruiz, Li Wei"),
    ("Doe, Jane and Roe, Jean-Luc", "J. Doe and J.-L. Roe", "Doe and Roe"),
    ("Jane Doe, Al Roe, and Bo Li", "J. Doe, A. Roe, and B. Li", "Doe et al."),
    ("Jane Doe & Al Roe", "J. Doe and A. Roe", "Doe and Roe"),
    ("Guy L. Steele Jr.", "G. L. Steele, Jr.", "Steele"),
    ("Guy Steele, Jr.", "G. Steele, Jr.", "Steele"),
    ("Steele, Jr., Guy", "G. Steele, Jr.", "Steele"),
    ("Zheng et al.", "Zheng et al.", "Zheng et al."),
    ("Jane Doe, Al Roe, et al.", "J. Doe, A. Roe, et al.", "Doe et al."),
    ("[Jane Doe, et al.]", "J. Doe et al.", "Doe et al."),
    ("Wei Wang (王伟)", "W. Wang", "Wang"),
    ("[王伟, 山田 太郎]", "王伟 and 山田 太郎", "王伟 and 山田 太郎"),
    ("Đức Nguyễn", "Đứ. Nguyễn", "Nguyễn"),
]


def typeset(entries, style):
    """Cite each entry in a paper, which must compile. Returns each one's label and text, from the .bbl."""
    require(shutil.which("bibtex") and shutil.which("pdflatex"), "bibtex and pdflatex")
    keys = [re.match(r"@misc\{(.*),", entry)[1] for entry in entries]
    packages, cite = (r"\usepackage{natbib,url}", "citet") if style.endswith("nat") else ("", "cite")
    for stale in Path().glob("paper.*"):
        stale.unlink()
    Path("all.bib").write_text("\n".join(entries))
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}"
        + "\n\n".join(rf"\{cite}{{{key}}}" for key in keys)
        + rf"\bibliographystyle{{{style}}}\bibliography{{all}}\end{{document}}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
        assert done.returncode == 0 and "Warning--" not in done.stdout, done.stdout[-2000:]
    items = re.findall(r"(?s)\\bibitem(?:\[(.*?)\])?\{([\w.-]+)\}\n(.*?)\n\n", Path("paper.bbl").read_text())
    found = {key: (plain(label), plain(text)) for label, key, text in items}
    return [found[key] for key in keys]


def plain(latex):
    """Without its groups and ties, and as an engine that knows Unicode reads it."""
    latex = re.sub(r"\\ifdefined\\Umathchar (.*?)\\else .*?\\fi", r"\1", " ".join(latex.split()))
    return re.sub(r"(?<!\\)~", " ", re.sub(r"\\natexlab\{\w+\}|[{}]", "", latex))


def test_names_come_out_right():
    records = [read_method(write_record("m", f"authors: {written}")) for written, _, _ in NAMES]
    entries = [bibtex(f"m{i}", "T", authors=one.authors, time=IN_2026) for i, one in enumerate(records)]
    listed = [text.partition(r" \newblock")[0] for _, text in typeset(entries, "abbrv")]
    assert listed == [f"{name.removesuffix('.')}." for _, name, _ in NAMES]
    cited = [label.partition("(2026")[0] for label, _ in typeset(entries, "plainnat")]
    assert cited == [name for _, _, name in NAMES]
    labels = {
        written: label for (written, *_), (label, _) in zip(NAMES, typeset(entries, "alpha"), strict=True)
    }
    assert (labels["José Núñez"], labels["Physical Intelligence"]) == (r"N\'u\~n26", "Phy26")


def test_a_board_is_cited_by_its_site_and_a_method_without_authors_by_its_title():
    entries = [
        bibtex("metaworld-10", "metaworld-10", organisation="Ada Byron and Friends", time=IN_2026),
        bibtex("method", "Flow matching", time=IN_2026),
        bibtex("accents", "T", organisation="Zürich arena", time=IN_2026),
    ]
    cited = [label for label, _ in typeset(entries, "plainnat")]
    assert cited == ["Ada Byron and Friends(2026)", "Flow matching()", r"Z\"urich arena(2026)"]
    assert [label for label, _ in typeset(entries, "alpha")] == ["Ada26", "Flo26", r"Z\"ur26"]


@pytest.mark.parametrize("style", ["alpha", "abbrvnat"])
def test_no_name_breaks_a_paper(style):
    odd = [
        "}{",
        "a}, evil = {b",
        "A, B, C, D",
        "Doe,",
        ", Jr.",
        "and",
        "A and",
        "π Lab",
        "Иван Петров",
        "A ] B",
    ]
    entries = []
    for i, name in enumerate([*AWKWARD_NAMES, *odd]):
        ways = {"authors": [name]}, {"authors": [name, name]}, {"organisation": name}, {}
        entries += [bibtex(f"k{i}-{j}", name, note=name, time=IN_2026, **way) for j, way in enumerate(ways)]
    assert len(typeset(entries, style)) == len(entries)


@pytest.mark.slow
def test_a_records_braces_are_not_shown_and_the_site_takes_its_address_from_the_command():
    text = "authors: [{Black Forest}, '{Blue Sky}', Jane Doe]\npaper: https://example.org/paper"
    write_record("m", text)
    jsonschema.validate(yaml.safe_load(text), json_schema("method"))
    put_card("m", "10", 0)
    hylo("bench", "site", "--url", "https://robots.example.org/board/")
    method = Page(Path("_site/methods/m/index.html")).text
    assert "Black Forest, Blue Sky, Jane Doe" in method
    assert "author = {{Black Forest} and {Blue Sky} and Doe, Jane}" in method
    assert "url = {https://robots.example.org/board/methods/m/}" in method


def test_the_owners_address_wins_and_a_wrong_one_is_refused(caplog):
    assert load_settings("").url is None
    with pytest.raises(BadInput, match=r"^url: write a web address"):
        build_site(url="robots.example.org")
    Path("site.yaml").write_text("url: https://ours.example.org/")
    assert load_settings("https://ours.example.org/").url == "https://ours.example.org" and not caplog.text
    assert load_settings("https://host.example.org").url == "https://ours.example.org"
    assert "in place of https://host.example.org" in caplog.text


def test_the_tools_own_citation_is_of_this_release():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (citation["title"], citation["version"]) == (project["name"], project["version"])
    assert citation["cff-version"] == "1.2.0" and citation["message"] and citation["authors"]
