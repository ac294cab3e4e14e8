"""The manual's commands really work. A `sh` block is run; a `bash` block needs more than a test has."""

import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from hylo.bench import Scorecard
from support import HYLO, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIRST_PAGES = ("README.md", "submitting.md")
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
# A page that goes on in the folder of another, whose files it uses.
CONTINUES = {"stress.md": "getting-started.md"}
SMALLER = {"getting-started.md": {"heldout: 90": "heldout: 20"}}
SHORT_PATH = ("index.md", "getting-started.md")


def with_commands():
    return [
        pytest.param(page, marks=() if page.name in FIRST_PAGES else pytest.mark.slow)
        for page in PAGES
        if "\n```sh\n" in page.read_text()
    ]


def blocks(page):
    if earlier := CONTINUES.get(page.name):
        yield from (block for block in BLOCK.findall(page.with_name(earlier).read_text()) if block[1])
    text = page.read_text()
    for full, short in SMALLER.get(page.name, {}).items():
        assert full in text
        text = text.replace(full, short)
    yield from BLOCK.findall(text)


@pytest.mark.parametrize("page", with_commands(), ids=lambda page: page.name)
def test_commands(page, tmp_path):
    for folder in ("examples", "scorecards"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    env = os.environ | {"PATH": f"{Path(HYLO).parent}{os.pathsep}{os.environ['PATH']}"}
    script = []
    for language, title, text in blocks(page):
        if title:
            script.append(f"mkdir -p $(dirname {title}); cat > {title} <<'END_OF_FILE'\n{text}END_OF_FILE\n")
        elif language == "sh":
            script.append(text)
    done = subprocess.run(
        ["bash", "-exc", "".join(script)], env=env, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stderr[-3000:]
    if page.name == "getting-started.md":  # it promises a card and a breaking point
        assert Scorecard.load("scorecards/parking/driver.json").n_solved == 20
        limits = {limit["axis"]: limit for limit in json.loads(Path("report.json").read_text())["limits"]}
        assert list(limits) == ["delay", "action-noise", "state-noise"]
        assert (limits["delay"]["holds_at"], limits["delay"]["breaks_at"]) == (2, 3)
    if page.name == "stress.md":  # the fix works as it is shown to
        shown = re.findall(r"[\d.]+ \([\d.]+ to [\d.]+\)|second loses less, by [\d.]+", page.read_text())
        assert len(shown) == 3 and [one for one in shown if one not in done.stdout + done.stderr] == []


def test_the_manual_and_its_short_path_stay_short():
    words = {page.name: len(page.read_text().split()) for page in PAGES[1:]}
    del words["api-reference.md"]  # it is generated
    assert sum(words.values()) < 38_000
    assert sum(words[name] for name in SHORT_PATH) < 3_000


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\s-]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_every_page_is_listed():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
        ):
            linked = page.parent / target if target else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    for listing in (ROOT / "README.md", ROOT / "docs" / "index.md"):
        unlisted = {page.name for page in PAGES[1:] if f"{page.name})" not in listing.read_text()}
        assert unlisted == {"index.md"}


def test_the_python_reference_is_what_the_docstrings_give():
    made = runpy.run_path(ROOT / "scripts" / "api_page.py")["page"]()
    assert made == (ROOT / "docs" / "api-reference.md").read_text(), "run `make api-page`"
    assert "\ncompare(\n    candidate: CardLike," in made and "class ComparisonResult(" in made
    assert ".job(" not in made  # a private method
