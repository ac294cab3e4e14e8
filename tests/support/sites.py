"""Made-up boards, a browser and a link checker for the site's tests."""

import shutil
import threading
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np

from hylo.core.parsing import dump_yaml
from hylo.results.importers.trials_cards import import_trials
from hylo.site.serve import preview_server
from support import made_up_card, require

BOARD = "made-up-0123456789abcdef"
UNPAIRED = {"imported": {"tool": "other", "paired": False}}
AWKWARD_NAMES = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "{{ 7 * 7 }} {% raw %} <!--slot-->",
    "[link](https://example.org) **bold** `code` | #",
    "=HYPERLINK(1)",
    "-1+1; $(touch ran) 'quoted'",
    r"\input{x} 50% $a_b^c$ & ~",
    "策略 سياسة 🦾",
    "index",
]

PHONE = {"viewport": {"width": 375, "height": 667}}
# The figures that the edge of the screen, or of a box that scrolls, cuts through.
CUT = """() => [...document.querySelectorAll(".page td")].filter((cell) => {
  const text = document.createRange();
  text.selectNodeContents(cell);
  if (cell.querySelector(".picked")) text.setStartAfter(cell.querySelector(".picked")); // it floats elsewhere
  const { left, right, width } = text.getBoundingClientRect();
  const box = cell.closest(".scroll")?.getBoundingClientRect() ?? { left: 0, right: innerWidth };
  const start = cell.closest(".grid tr")?.cells[0].getBoundingClientRect().right ?? box.left;
  return width && [start, box.right].some((edge) => left < edge - 1 && edge + 1 < right);
}).map((cell) => cell.textContent)"""

_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def on(protocol, digest, version="1"):
    return {"protocol": protocol, "protocol_digest": digest, "protocol_version": version}


def save(root, *cards):
    for number, card in enumerate(cards):
        card.save(root / "scorecards" / card.protocol_digest / f"c{number}.json")


def varied_cards(count, episodes=60, seed=0, **fields):
    """Of all strengths: some with unscored or missing episodes, privileged, unpaired or without steps."""
    rng = np.random.default_rng(seed)
    difficulty, cards = rng.normal(size=episodes), []
    for i in range(count):
        marks = np.where(1.3 * rng.normal() + rng.normal(size=episodes) > difficulty, "1", "0")
        if i % 4 == 1:
            marks[rng.random(episodes) < 0.25] = "-"
        kept = episodes - 5 if i % 9 == 2 else episodes
        evidence = {"steps": {f"task#{k}": int(rng.integers(20, 30 + i)) for k in range(kept)}}
        evidence |= {"privileged": True} if i % 11 == 3 else {}
        evidence |= UNPAIRED if i % 7 == 5 else {}
        cards.append(
            made_up_card(f"policy {i}", marks[:kept], evidence=None if i % 10 == 8 else evidence, **fields)
        )
    return cards


def add_paper(root):
    """Methods with seeds, scores and records on two boards, their suite, and two tables of trials."""
    rng = np.random.default_rng(1)
    methods = {"diffusion": (0.85, [0, 1, 2]), "cloning": (0.3, [0, 1, 2]), "close": (0.8, [0, 1, 2])}
    for board in ("near", "far"):
        for method, (rate, seeds) in (
            methods | ({"script": (0.5, [None])} if board == "near" else {})
        ).items():
            for seed in seeds:
                marks = np.where(rng.random(40) < rate, "1", "0")
                keys = [f"task#{k}" for k in range(40)]
                steps = np.where(marks == "1", rng.integers(10, 100, 40), 100).tolist()
                scores = np.where(marks == "1", 1.0, rng.random(40).round(3)).tolist()
                evidence = {
                    "steps": dict(zip(keys, steps, strict=True)),
                    "scores": dict(zip(keys, scores, strict=True)),
                }
                code = {"method": {"id": method, "training_seed": seed}, "evidence": evidence}
                name = method if seed is None else f"{method}-{seed}"
                card = made_up_card(name, marks, code=code, **on(board, "11"))
                card.save(root / "scorecards" / board / f"{name}.json")
    record = {
        "title": "Diffusion <b>π</b> {x",
        "authors": ["A. Müller", "B & C"],
        "paper": "https://arxiv.org/abs/2303.04137",
        "weights": "https://example.org/weights",
        "parameters": 263_000_000,
    }
    files = {
        "methods/diffusion.yaml": dump_yaml(record),
        "protocols/both.yaml": "schema_version: hylo.suite/v0.1\nname: both\nversion: 1\nboards: [near, far]",
        "paired.csv": "policy,success,start\nleft,1,a\nleft,1,b\nright,0,a\nright,1,b\n",
        "loose.csv": "policy,success,score\nfew,1,3\nfew,1,2\nfew,0,1\n" + "many,1,2\nmany,0,0.5\n" * 4,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    for name in ("paired", "loose"):
        import_trials(root / f"{name}.csv", name, root)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, home, **options):
    """A page that must log no error, and ask for nothing outside `home` or that is missing."""
    page, faults = browser.new_page(base_url=home, **options), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((home, "data:")) or faults.append(request.url))
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert faults == [], faults


def painted(page):
    page.locator(".scenes").scroll_into_view_if_needed()
    page.wait_for_function("!document.querySelector('.scenes [aria-busy=true]')")


def scrub(page, step):
    page.get_by_label("Step", exact=True).fill(str(step))


def names(page):
    return page.locator(".ranking tbody tr:not([hidden]) th > a").all_text_contents()


def download(page, label):
    with page.expect_download() as started:
        page.locator("#downloads").get_by_text(label).click()
    return started.value.suggested_filename, Path(started.value.path()).read_bytes().decode()


@contextmanager
def served(folder):
    """The folder's address under a sub-path."""
    with preview_server(folder.parent, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        server.shutdown()


class Page(HTMLParser):
    """A built page's text, links, and the addresses that it loads."""

    def __init__(self, path):
        super().__init__()
        self.words, self.links, self.loads, self.ids = [], [], [], set()
        self.feed(path.read_text())
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        self.words.append(" " if tag in ("td", "th", "dt", "dd", "small", "br") else "")
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(address)

    def handle_data(self, data):
        if not self.cdata_elem or self.cdata_elem == "title":  # a script is no text
            self.words.append(data)


def broken_links(site):
    """Links and loads that lead out of the site or to nothing. Links to other hosts are not followed."""
    site = site.resolve()
    pages, broken = {path: Page(path) for path in site.rglob("*.html")}, []
    for path, page in pages.items():
        for address in {*page.links, *page.loads}:
            parts = urlsplit(address)
            if parts.scheme in ("http", "https") and address not in page.loads:
                continue
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            found = not parts.scheme and target.is_file() and target.is_relative_to(site)
            if not found or (parts.fragment and parts.fragment not in pages[target].ids):
                broken.append(f"{path.relative_to(site)}: {address}")
    return broken


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
