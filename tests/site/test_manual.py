"""The manual as a reader meets it: in Chromium, from disk, and with each builder."""

from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from hylo.bench import build_site
from hylo.site.theme import BUILDERS, manual_pages
from support import ROOT, require
from support.sites import chromium, watched_page

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 375, "height": 667}}
ANSWERS = {
    "How to submit my policy?": "submitting",
    "cite": "site",
    "pi0.5": "libero",
    "π0.5": "libero",
    "pi-0.5": "libero",
    "pi 0.5": "libero",
    "xvla": "libero",
    "How many episodes do I need?": "statistics",
    "resuming interrupted runs": "clusters",
    "host my own leaderboard": "hosting",
    "metaworld": "metaworld",
    "gymnas": "gymnasium",
    "slurn": "clusters",
}
# The words of a command that lie on more than one line.
BROKEN = """() => [...document.querySelectorAll("article code")].flatMap((code) => {
  const texts = document.createTreeWalker(code, NodeFilter.SHOW_TEXT), broken = [], range = new Range();
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
})"""


@pytest.fixture(scope="module", params=BUILDERS)
def manual(request, tmp_path_factory):
    require(find_spec(request.param), request.param)
    with chdir(tmp_path_factory.mktemp("manual")):
        return build_site(builder=request.param).resolve().parent / "manual"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def opened(browser, manual, **options):
    return watched_page(browser, manual.parent.as_uri() + "/", **options)


def ask(page, question):
    page.evaluate("q => hylo.view.set({ q })", question)
    return page.locator("#found a").evaluate_all("links => links.map((link) => link.getAttribute('href'))")


def test_a_question_finds_its_page_first(browser, manual):
    with opened(browser, manual) as page:
        page.goto("manual/index.html")
        assert {question: ask(page, question)[0].partition(".")[0] for question in ANSWERS} == ANSWERS
        for nothing in ("xyzzyq", "how do I", "*:^~ <qqq>"):
            assert ask(page, nothing) == [] and page.inner_text("#found-count") == "No sections found"
        for word in ("constructor", "__proto__"):  # which every object has
            assert ask(page, f"{word} perturbation params")[0].startswith("perturbations.html")
        assert "api-reference.html#perturbation" in ask(page, "frame_rng")


def test_search_by_keyboard_and_by_address(browser, manual):
    with opened(browser, manual, color_scheme="dark", **PHONE) as page:
        page.goto("manual/index.html")
        page.get_by_label("Search the manual").focus()
        page.keyboard.type("holm CORRECTION\n")  # before the index has loaded
        page.wait_for_url("**/statistics.html#*")
        page.go_back()
        assert page.locator("#found mark").first.inner_text().lower() in ("holm", "correction")
        page.goto(f"manual/site.html?{urlencode({'q': 'pi0.5'})}")
        assert page.locator("#found mark").first.inner_text() == "π0.5"
        page.locator(".turn [rel=next]").click()
        page.locator(".turn [rel=prev]").click()
        page.wait_for_url("**/manual/site.html")


def test_on_a_phone_each_page_is_light_and_breaks_no_command(browser, manual):
    with opened(browser, manual, **PHONE) as page:
        loaded = set()
        page.on("request", lambda request: loaded.add(urlsplit(request.url)))
        for name in manual_pages():
            loaded.clear()
            page.goto(f"manual/{name}.html")
            files = {Path(address.path) for address in loaded if address.scheme == "file"}
            assert not files & {manual / "search.js", manual / "lunr.js"}
            assert sum(file.stat().st_size for file in files) < 1e6, name
            assert page.evaluate(BROKEN) == [], name
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


def test_every_released_address_leads_to_its_section(browser, manual):
    """Each line of the stored file is a page, and then its headings."""
    released = map(str.split, (ROOT / "tests" / "stored" / "manual.txt").read_text().splitlines())
    with opened(browser, manual) as page:
        for name, *headings in released:
            text = (manual / f"{name}.html").read_text()
            for heading in [one for one in headings if f'id="{one}"' not in text]:
                page.goto(f"manual/{name}.html#{heading}", wait_until="commit")
                page.locator("article :target").wait_for(timeout=20_000)
        page.goto("manual/traces.html?q=ray#videos", wait_until="commit")
        page.wait_for_url("**/measures.html?q=ray#videos")


def test_a_page_that_moved_is_found_without_javascript(browser, manual):
    with opened(browser, manual, java_script_enabled=False) as page:
        page.goto("manual/pusht.html", wait_until="commit")
        page.wait_for_url("**/benchmarks.html#pusht")
