"""A board's stress section, a method's report, and the trust that each of their figures carries."""

import csv
import json
import re
import shutil
from contextlib import chdir
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe

from hylo.bench import Scorecard, build_site, load_protocol, table
from hylo.catalogue.variants import standard_variants
from hylo.core.text import percent
from hylo.results.failures import card_failures
from hylo.results.metric import SUCCESS
from hylo.results.stress_report import stress_report
from hylo.store.report import Trust
from support import changed, hylo, write_protocol
from support.latex import assert_fits
from support.methods import REFUTED, on_protocol, report_of, write_record, write_suite
from support.sites import CUT, PHONE, Page, broken_links, chromium, download, names, watched_page

BASE = "mujoco-reach"
AXES = [
    name
    for name, one in standard_variants(load_protocol(BASE)).items()
    if not one.probe and one.played_by == "stress"
]
PENDING = Trust(level="self-reported", status="pending")
MILESTONES = [{"name": name, "milestone": f"{name} the cube"} for name in ("reached", "lifted")]
# Two methods with one clean score, of which the second breaks under delay.
SHORTFALLS = {"sturdy": {"delay": 0.05}, "brittle": {"delay": 0.6}}


def put(axis, method, seed, rate, rng, **more):
    protocol = load_protocol(f"{BASE}+{axis}" if axis else BASE) if isinstance(axis, str) else axis
    keys = protocol.episode_keys()
    solved, reached = rng.random(len(keys)) < rate, rng.random(len(keys)) < 0.7
    measures = {"reached": solved | reached, "lifted": solved}
    measures = {name: dict(zip(keys, map(float, each), strict=True)) for name, each in measures.items()}
    more |= {"measures": measures, "measure_info": MILESTONES, "endings": {}}
    return on_protocol(protocol, method, seed, solved=solved, **more).resolve()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    rng, cards = np.random.default_rng(0), {}
    with chdir(root := tmp_path_factory.mktemp("lab")):
        gusts = changed(BASE, name="gusts", perturb=[{"type": "action_noise", "params": {"levels": [0.7]}}])
        write_protocol(Path("protocols/gusts.yaml"), gusts)
        write_record("brittle", "title: π-Brittle <b>net</b>")
        for axis in ("", *AXES):
            for method, losses in SHORTFALLS.items():
                for seed in range(3):
                    cards[axis, method, seed] = put(axis, method, seed, 0.95 - losses.get(axis, 0), rng)
            cards[axis, "cheat"] = put(axis, "cheat", None, 1.0 if axis else 0.5, rng)
            cards[axis, "swap"] = put(axis, "swap", None, 0.3, rng, artifacts={"w": "b" if axis else "a"})
        cards["", "partial"], cards["delay", "partial"] = (
            put(a, "partial", None, 0.4, rng) for a in ("", "delay")
        )
        cards["gusts"] = put(gusts, "sturdy", 0, 0.5, rng)
        cards["no-goal"] = put("no-goal", "sturdy", 0, 0.05, rng)
        clean = Scorecard.load(cards["", "sturdy", 0])
        same = list(clean.episodes.values())
        cards["deaf"] = on_protocol(
            load_protocol(f"{BASE}+no-instruction"), "sturdy", 0, solved=same
        ).resolve()
        trusts = dict.fromkeys(cards.values(), Trust(level="re-run"))
        report_of(trusts | {cards["delay", "brittle", 1]: PENDING, cards["delay", "cheat"]: REFUTED})
        build_site(verified="verified")
        expected = table(suite=f"{BASE}+stress", verified="verified")
    return root / "_site", cards, {row["method"]: row for row in expected["rows"]}


def board(site):
    (found,) = site.glob(f"boards/{BASE}-{'?' * 16}")
    return found


def section(path, start, end):
    return Page(path).text.partition(start)[2].partition(end)[0]


def test_variants_fold_into_their_board_which_leads_the_front_page(lab):
    site, _, rows = lab
    front = Page(site / "index.html")
    assert f"{BASE}+" not in front.text and "gusts version" not in front.text
    assert front.text.index("Where policies break") < front.text.index("Starter benchmarks")
    brittle, delay = rows["brittle"], rows["brittle"]["cells"][f"{BASE}+delay"]
    assert (
        f"{brittle['title']} {percent(brittle['clean'])} {percent(brittle['stressed'])} not yet checked "
        f"delay: {percent(delay['mean'])} {SUCCESS.change(-delay['drop'])} hurts from level 2 not yet "
        "checked re-run"
    ) in front.text
    assert "gusts" not in front.text.partition("Stressed is the mean")[0]  # only one method has met it
    assert (site / "index.html").read_text().count('class="series1 unchecked"') == 1
    assert re.search(r"cheat \S+ – failed its check", front.text)
    assert "swap:" not in (site / "index.html").read_text()  # no chart has the curve of other weights
    assert broken_links(site) == []


def test_the_stress_section_shows_what_table_gives(lab):
    site, _, rows = lab
    text, html = (
        section(board(site) / "index.html", "Under stress The", "Which"),
        (board(site) / "index.html").read_text(),
    )
    sturdy = rows["sturdy"]
    cells = [sturdy["cells"][f"{BASE}+{axis}"] for axis in AXES]
    drops = " ".join(f"{SUCCESS.change(-cell['drop'])} {percent(cell['mean'])}" for cell in cells)
    assert f"{percent(sturdy['stressed'])} {SUCCESS.interval(sturdy['mean_ci95'])} {drops}" in text
    for level in (level for cell in cells for level in cell["levels"]):
        figures = f"{percent(level['mean'])} (95% CI {SUCCESS.interval(level['mean_ci95'])})"
        assert f"sturdy, {level['level']:g}: {figures}" in text
    assert "gusts*" in text and "without those marked *" in text
    assert len(re.findall('class="fall4"', html)) == 1


def test_a_board_without_pictures_speaks_of_none(lab):
    assert "The pictures show" not in Page(board(lab[0]) / "index.html").text


def test_a_chart_draws_each_level_at_its_height(lab):
    site, _, rows = lab
    html = (board(site) / "index.html").read_text()
    for level in rows["brittle"]["cells"][f"{BASE}+delay"]["levels"]:
        title = re.escape(f"net&lt;/b&gt;, {level['level']:g}: {percent(level['mean'])}")
        low, high = map(float, re.search(rf'{title}[^"]*"whisker" d="M\S+ (\S+)V([^M"]+)', html).groups())
        assert [(108 - low) / 100, (108 - high) / 100] == pytest.approx(level["mean_ci95"], abs=1e-3)


def test_a_stressed_score_has_its_own_trust_on_the_page_and_in_the_files(lab):
    site, cards, rows = lab
    text = Page(board(site) / "index.html").text
    lines = {
        line["method"]: line
        for line in csv.DictReader((board(site) / "ranking.csv").open(encoding="utf-8-sig"))
    }
    marks = {"sturdy": "re-run", "brittle": "not yet checked", "swap": "re-run, not the clean card's policy"}
    for method, mark in marks.items():
        assert float(lines[method]["stressed"]) == pytest.approx(rows[method]["stressed"])
        assert (lines[method]["stressed_trust"], lines[method]["trust"]) == (mark, "re-run")
        shown = mark.removeprefix("re-run").removeprefix(", ")
        assert " ".join(filter(None, (percent(rows[method]["stressed"]), shown, "re-run"))) in text
    assert (lines["cheat"]["stressed"], lines["cheat"]["stressed_trust"]) == ("", "failed its check")
    assert "– failed its check re-run" in text and lines["partial"]["stressed_trust"] == ""
    seeds = {row["policy"]: row for row in json.loads((board(site) / "board.json").read_text())["rows"]}
    assert [seeds[f"brittle-{seed}"]["stressed_trust"] for seed in range(3)] == [
        "re-run",
        "not yet checked",
        "re-run",
    ]
    own = np.mean([Scorecard.load(cards[axis, "sturdy", 2]).metrics["success_mean"] for axis in AXES])
    assert seeds["sturdy-2"]["stressed"] == pytest.approx(own)
    assert "(not yet checked)" in (board(site) / "ranking.tex").read_text()


def test_a_methods_report(lab):
    site, cards, _ = lab
    path, load = site / "methods/sturdy/index.html", Scorecard.load
    results = section(path, "Results", "Where it breaks")
    for seed in range(3):
        assert f"seed {seed} {percent(load(cards['', 'sturdy', seed]).metrics['success_mean'])}" in results
    assert f"{BASE}+" not in results
    assert section(path, "Where it breaks", "Which").index("gusts") < section(
        path, "Where it breaks", "Which"
    ).index("delay")

    axes = {axis: load(cards[axis, "sturdy", 0]) for axis in AXES}
    probes = {"no-goal": load(cards["no-goal"]), "no-instruction": load(cards["deaf"])}
    needed, unneeded = stress_report(load(cards["", "sturdy", 0]), axes, probes)["probes"]
    assert (needed["verdict"], unneeded["verdict"]) == ("needs", "does not need")
    text = section(path, "Which inputs it needs", "Why its")
    assert (
        f"needs it re-run {percent(needed['success_mean'])} without, {SUCCESS.change(-needed['drop'])}"
        in text
    )
    assert "instruction blanked does not need it" in text and text.count("seed 0") == 2

    reasons = ("never reached the cube", "reached the cube but never lifted it")
    told = " ".join(card_failures(load(cards["delay", "brittle", seed])) for seed in range(3))
    counts = [sum(map(int, re.findall(rf"(\d+) {reason}", told))) for reason in reasons]
    text = section(site / "methods/brittle/index.html", f"{BASE}+delay not yet checked", BASE)
    assert f"{sum(counts)} of 300 unsolved" in text and min(counts) > 20
    assert all(f"{count} {reason}" in text for count, reason in zip(counts, reasons, strict=True))


def test_every_row_of_every_board_links_to_its_method_under_one_name(lab):
    site, *_ = lab
    seen = set()
    for path in site.glob("boards/*/index.html"):
        ranking = path.read_text().partition('class="data ranking')[2].partition("</table>")[0]
        for row in re.findall(r"<tr data-.*", ranking):
            seen.add(re.search(r'methods/(\w+)/index.html">(?:<bdi>)?([^<]+)', row).groups())
    plain = {(name, name) for name in ("sturdy", "cheat", "swap", "partial")}
    assert seen == plain | {("brittle", "π-Brittle &lt;b&gt;net&lt;/b&gt;")}


def test_the_suites_command_with_the_published_report_gives_its_download(lab, tmp_path):
    site, *_ = lab
    page = site / f"suites/{BASE}-stress/index.html"
    words = re.search(r"hylo (bench table \S+ --verified verified)", Page(page).text)[1].split()
    shutil.copytree(site.parent, tmp_path / "clone", ignore=shutil.ignore_patterns("_site", "verified"))
    (tmp_path / "clone/verified").mkdir()
    shutil.copy(site / "report.json", tmp_path / "clone/verified")
    made = hylo(*words, "--format", "csv", cwd=tmp_path / "clone").stdout
    assert made == page.with_name("table.csv").read_text("utf-8-sig")
    ranks = {line["method"]: line["rank"] for line in csv.DictReader(made.splitlines())}
    assert (ranks["sturdy"], ranks["cheat"]) == ("1", "")


@pytest.mark.slow
def test_without_every_axis_there_are_drops_and_no_stressed_score():
    rng = np.random.default_rng(0)
    put("", "only", None, 0.9, rng), put("delay", "only", None, 0.2, rng)
    site = build_site().parent
    text = Page(board(site) / "index.html").text
    assert f"there is no card yet for {', '.join(AXES[1:])}" in text and "It is hurt most by delay" in text
    assert "Stressed is" not in text and "Where policies break" not in Page(site / "index.html").text
    assert not (site / "report.json").exists() and broken_links(site) == []


@pytest.mark.slow
def test_a_stressed_score_of_fewer_seeds_says_so_wherever_it_stands():
    rng = np.random.default_rng(0)
    for axis, seed in product(("", *AXES), range(3)):
        if (axis, seed) != ("delay", 1):
            put(axis, "gappy", seed, 0.9, rng)
    site = build_site().parent
    stressed = percent(table(suite=f"{BASE}+stress")["rows"][0]["stressed"])
    assert "gappy 2 of 3 seeds" in Page(site / "index.html").text
    for path in (board(site) / "index.html", site / "methods/gappy/index.html"):
        assert f"{stressed} 2 of 3 seeds" in Page(path).text
    assert all(
        "2 of 3 seeds" in (board(site) / f"ranking.{end}").read_text() for end in ("csv", "tex", "json")
    )


def test_a_drop_of_fewer_seeds_than_its_row_says_so(lab):
    (row,) = re.findall(
        r"(?s)methods/sturdy/(?:(?!</tr>).)*class=.fall.*?</tr>", (board(lab[0]) / "index.html").read_text()
    )
    assert row.count("seed 0 only") == 1  # it alone met the gusts


@pytest.mark.slow
def test_one_seed_is_tested_against_several():
    rng = np.random.default_rng(0)
    for method, rate, seeds in (("first", 0.95, range(5)), ("last", 0.3, [0])):
        for seed in seeds:
            put("", method, seed, rate, rng)
    assert "Is the lead significant? Yes" in Page(board(build_site().parent) / "index.html").text


@pytest.mark.slow
def test_a_win_over_the_last_is_no_lead_while_the_runner_up_cannot_be_tested():
    rng = np.random.default_rng(0)
    for method, rate, seeds in (("first", 0.95, [None]), ("second", 0.7, range(3)), ("last", 0.1, [None])):
        for seed in seeds:
            put("", method, seed, rate, rng)
        put(load_protocol("mujoco-table"), method, seeds[0], rate, rng)
    write_suite("both", "[mujoco-reach, mujoco-table]")
    site = build_site().parent
    assert "Is the lead significant? Not tested" in Page(site / "suites/both/index.html").text
    assert "Lead not established" in Page(site / "index.html").text


@pytest.mark.parametrize(("lost", "hurts"), [(7, False), (12, True)])
def test_an_axis_hurts_on_the_site_only_if_it_does_in_the_stress_report(lost, hurts):
    solved = np.ones(len(load_protocol(BASE).episode_keys()))
    cards = {"": on_protocol(load_protocol(BASE), "m", solved=solved)}
    for axis in (*AXES, "no-goal", "no-instruction"):
        own = solved * (np.arange(len(solved)) >= lost * (axis == "delay"))
        cards[axis] = on_protocol(load_protocol(f"{BASE}+{axis}"), "m", solved=own)
    clean, *variants = map(Scorecard.load, cards.values())
    report = stress_report(clean, dict(zip(list(cards)[1:], variants, strict=True)), {})
    (delay,) = (axis for axis in report["axes"] if axis["axis"] == "delay")
    assert delay["drop_ci95"][0] > 0 and delay["p_two_sided"] < 0.05 and delay["established"] == hurts
    page = board(build_site().parent) / "index.html"
    assert ("It is hurt most by delay" in Page(page).text) == hurts
    assert len(re.findall('class="fall[1-4]"', page.read_text())) == hurts


@pytest.mark.slow
def test_in_a_browser(lab):
    site, _, rows = lab
    address, title = board(site).relative_to(site), rows["brittle"]["title"]
    with chromium() as browser:
        with watched_page(browser, site.as_uri() + "/") as page:
            page.goto(f"{address}/index.html")
            page.get_by_role("button", name="Stressed").click()
            assert names(page)[:3] == ["sturdy", title, "swap"]
            page.get_by_label("Filter by name").fill("pi-")
            (line,) = csv.DictReader(download(page, "CSV")[1].lstrip("\ufeff").splitlines())
            assert (line["policy"], float(line["success_mean"])) == (title, rows["brittle"]["clean"])
            assert line["rank"] == page.locator(".ranking tbody tr:not([hidden]) .rank").text_content()
            assert assert_fits(download(page, "LaTeX")[1]) == 1
        for look in ({}, {"color_scheme": "dark", **PHONE}):
            with watched_page(browser, site.as_uri() + "/", **look) as page:
                for path in ("index.html", f"{address}/index.html", "methods/sturdy/index.html"):
                    page.goto(path)
                    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
                    assert page.evaluate(CUT) == [], path
                    found = Axe().run(page, options={"preload": False}).response["violations"]
                    assert [(one["id"], one["nodes"][0]["html"]) for one in found] == [], path
