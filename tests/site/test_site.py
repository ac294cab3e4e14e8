"""The built files: what they say, and what the command does to its folder."""

import csv
import json
import os
import re
import signal
import subprocess
from contextlib import chdir
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

import pytest

from hylo.bench import build_site, compare, leaderboard, load_protocol, run_protocol, table
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import percent
from hylo.results.metric import SUCCESS
from hylo.site.bibtex import bibtex
from hylo.site.names import short_names
from hylo.site.rendering import p_value
from hylo.site.settings import load_settings
from hylo.site.writer import writing
from hylo.store.history import read_history
from hylo.store.provenance import web_address
from hylo.store.report import Trust, content_hash, write_report
from support import HYLO, ROOT, git, hylo, ik, made_up_card, require, small_reach, write_protocol
from support.sites import AWKWARD_NAMES, BOARD, UNPAIRED, Page, add_paper, broken_links, contents, on, save

AWKWARD = "awkward-aa"
REPOSITORY = "https://example.org/lab/board"


def commit(root, date):
    git("add", "-A", cwd=root)
    dated = os.environ | {"GIT_COMMITTER_DATE": f"{date}T12:00:00Z"}
    subprocess.run(["git", "commit", "-qm", date], cwd=root, env=dated, check=True)
    return git("rev-parse", "HEAD", cwd=root)


def add_doubts(tree):
    """Boards with a tie, a failed card, crashes and drifted starts. Returns what a report says of them."""
    raw = f"it cannot be verified here: {Path.home()}/venvs/sim/bin/python: no such file"
    weights = {"type": "policy.bc", "params": {"path": "mine.npz"}}
    fork = {"git_sha": "cd" * 20, "repository": "https://example.org/fork/theirs.git"}
    cards = {
        "cheat": ("1" * 20, {}, Trust(level="self-reported", reason="3 episodes differ", status="failed")),
        "a-word": (
            "1" * 19 + "0",
            {"code": {"git_sha": "ab" * 20}},
            Trust(level="self-reported", reason=raw),
        ),
        "b-checked": ("1" * 19 + "0", {"code": fork}, Trust(level="re-run")),
        "c-waiting": (
            "1" * 19 + "0",
            {"agent": weights, "code": fork | {"repository": "javascript:alert(1)"}},
            Trust(level="self-reported", status="pending", reason="see /srv/builds/lab/c.npz"),
        ),
    }
    trusts = {}
    for name, (outcomes, fields, trust) in cards.items():
        made_up_card(name, outcomes, **fields, **on("tie", "ff")).save(path := tree / "tie" / f"{name}.json")
        trusts[content_hash(path)] = trust
    crashes = {"status": {"task#0": "error", "task#1": "error"}}
    save(
        tree.parent,
        made_up_card("broken", "--", evidence=crashes, **on("crashes", "c1")),
        made_up_card("here", "1" * 30, evidence={"starts": "a"}, **on("drift", "d1")),
        made_up_card("there", "0" * 30, evidence={"starts": "b"}, **on("drift", "d1")),
    )
    return trusts


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A repository with history, and its site."""
    root = tmp_path_factory.mktemp("lab")
    tree = root / "scorecards"
    git("init", "-q", cwd=root)
    git("remote", "add", "origin", "https://user:hunter2@example.org/lab/board.git", cwd=root)
    made_up_card("weak", "1" * 5 + "0" * 35).save(tree / "made-up" / "weak.json")
    made_up_card("strong", "1" * 6 + "0" * 34).save(tree / "made-up" / "strong.json")
    commit(root, "2026-01-05")
    made_up_card("crashy", "1" * 12 + "-" * 28, metrics={"success_mean": 1.0}).save(
        tree / "made-up" / "crashy.json"
    )
    made_up_card("oracle", "1" * 40, evidence={"privileged": True}).save(tree / "made-up" / "oracle.json")
    ran = commit(root, "2026-02-06")
    made_up_card("strong", "1" * 38 + "00", code={"git_sha": ran}).save(tree / "made-up" / "strong.json")
    commit(root, "2026-03-07")

    older = [
        made_up_card("old", "11", **on("family", "v9", "9")),
        made_up_card("new", "10", **on("family", "v10", "10")),
    ]
    awkward = [
        made_up_card(name, "110", notes=f"{name}\nmore", agent={"type": name}, **on("awkward", "aa"))
        for name in AWKWARD_NAMES
    ]
    odd = [
        made_up_card("odd 1", "1-", agent={}, created_at=1e300, code={"git_sha": ["x"]}, **on("odd", "bb")),
        made_up_card(
            "odd 2", "--", agent={"type": 7}, created_at=-5, code={"git_sha": "../x"}, **on("odd", "bb")
        ),
        made_up_card("odd\0\x1b\u202e\uffff", "10111", evidence=UNPAIRED, **on("odd", "bb")),
        made_up_card("no episodes", "", **on("odd", "bb")),
        made_up_card("alone", "", **on("../<b>/..", "../..", "<i>")).model_copy(
            update={"protocol_digest": "cc"}
        ),
        made_up_card("reference", "11", evidence={"privileged": True}, **on("unranked", "dd")),
    ]
    save(root, *awkward, *older, *odd)
    bare = made_up_card("bare", "", **on("bare", "ee")).model_dump()
    (tree / "bare.json").write_text(json.dumps(dict(list(bare.items())[:7])))

    timing = load_protocol("mujoco-reach-realtime").timing.model_dump() | {"latency_s": 0.05}
    for protocol in (small_reach(6), small_reach(6, name="small-realtime", timing=timing)):
        run_protocol(protocol, {"type": "policy.knn"}, "-it's knn", root)
    run_protocol(small_reach(6), ik(0.3), "sync only", root)

    for name, solved in (("mujoco-reach", 90), ("mujoco-reach-realtime", 80)):
        protocol = load_protocol(name)
        for i in range(21):
            episodes = {key: float(k < solved - i) for k, key in enumerate(protocol.episode_keys())}
            card = made_up_card(f"twin {i}", "", episodes=episodes, **on(name, protocol.digest))
            card.save(tree / name / f"{i}.json")

    add_paper(root)
    trusts = add_doubts(tree)
    levels = {"strong": "replayed", "weak": "re-run"}
    entries = {
        content_hash(tree / "made-up" / f"{name}.json"): Trust(level=level) for name, level in levels.items()
    }
    write_report(root / "verified", entries | trusts, {})
    for broken in ("scorecards/cut.json", "protocols/cut.yaml", "methods/cut.yaml"):
        (root / broken).write_text('{"name": ')
    (root / "protocols" / "lost.yaml").write_text(
        "schema_version: hylo.suite/v0.1\nname: lost\nversion: '1'\nboards: [x]"
    )
    (root / "methods" / "close.yaml").write_text("paper: javascript:alert(1)")
    (root / "site.yaml").write_text("title: Our <b>lab</b> {{ 1 }}\nurl: https://example.org/board/\n")
    (root / "warnings.txt").write_text(hylo("bench", "site", "--verified", "verified", cwd=root).stderr)
    return root


def page(lab, pattern):
    (path,) = (lab / "_site").glob(pattern)
    return Page(path)


def test_front_names_each_leader_its_standing_and_its_trust(lab):
    front = page(lab, "index.html")
    assert "1strong95.0% 2crashy 28 unscored not yet checked30.0%" in front.text
    assert "Lead established. The leader is replayed 4 cards → updated 2026-03-07" in front.text
    assert "Tied with 8 others" in front.text
    assert "not which policy chose them" in front.text
    assert "No leader: its entries are privileged" in front.text
    assert "Our <b>lab</b> {{ 1 }}" in front.text
    assert "Our <b>lab</b> {{ 1 }}" in page(lab, "manual/site.html").text


def test_older_boards_are_apart_and_marked(lab):
    front = page(lab, "index.html")
    assert "family version 10" in front.text
    assert "Older or other boards, not comparable: version 9" in front.text
    assert "Not the current board" in page(lab, "boards/family-v9/index.html").text
    assert "Not the current board" not in page(lab, "boards/family-v10/index.html").text


def test_board_goes_by_episodes_the_report_and_git(lab):
    board = page(lab, f"boards/{BOARD}/index.html")
    assert "– – oracle privileged made-up 100.0%" in board.text
    assert "1 1 strong made-up 95.0% 83.5–98.6% replayed 2026-01-05" in board.text
    assert "2 2 crashy 28 unscored made-up 30.0% 18.1–45.4% not yet checked 2026-02-06" in board.text
    assert "Is the lead significant? Yes " in board.text
    assert "26 wins, 0 losses, p < 0.001. That result depends on counting unscored" in board.text
    assert "▲26–0 p < 0.001†" in board.text
    assert "https://example.org/board/boards/" + BOARD in board.text


def test_a_replaced_card_does_not_rewrite_the_records(lab):
    records = "2026-03-07 strong 95.0% 2026-02-06 crashy 30.0% 2026-01-05 weak 12.5%"
    assert records in page(lab, f"boards/{BOARD}/index.html").text


def test_card_links_its_commits_and_offers_itself(lab):
    last, ran, first = git("log", "--format=%H", cwd=lab).split()
    card = page(lab, f"cards/{BOARD}/strong.html")
    assert {f"{REPOSITORY}/commit/{sha}" for sha in (first, last, ran)} <= set(card.links)
    assert "not which policy chose them" in card.text
    copy = lab / "_site" / "cards" / BOARD / "strong.json"
    assert copy.read_bytes() == (lab / "scorecards" / "made-up" / "strong.json").read_bytes()
    assert "95.0% · rank 1 · replayed" in copy.with_suffix(".svg").read_text()


def test_no_file_holds_a_login_or_a_local_path(lab):
    for path, content in contents(lab / "_site").items():
        assert b"hunter2" not in content and bytes(lab) not in content, path


def test_the_commit_that_ran_is_linked_only_where_it_is(lab):
    def linked(name):
        return [
            link
            for link in page(lab, f"cards/tie-ff/{name}.html").links
            if "commit/" in link or ":" in link[:11]
        ]

    assert f"https://example.org/fork/theirs/commit/{'cd' * 20}" in linked("b-checked")
    assert linked("a-word") == linked("c-waiting") == [REPOSITORY]


def test_a_failed_card_is_published_without_a_rank_a_headline_or_a_score_on_its_badge(lab):
    board = page(lab, "boards/tie-ff/index.html").text
    assert "cheat failed its check, so it has no rank: 3 episodes differ." in board
    assert "– – cheat made-up 100.0% 83.9–100.0% failed its check" in board
    assert "cheat" not in page(lab, "index.html").text
    badge = (lab / "_site" / "cards" / "tie-ff" / "cheat.svg").read_text()
    assert "failed its check" in badge and "%" not in badge and "rank" not in badge
    assert "It failed, since 3 episodes differ." in page(lab, "cards/tie-ff/cheat.html").text


def test_in_a_tie_the_checked_card_takes_the_headline_and_badges_say_tie(lab):
    board = page(lab, "boards/tie-ff/index.html").text
    assert (
        "Who leads b-checked 95.0%" in board
        and "Is the lead significant? Not on these episodes It is tied with 2 others." in board
    )
    assert "20 episodes are too few to reliably show a difference of less than" in board
    assert "c-waiting own weights policy.bc 95.0% 76.4–99.1% not yet checked" in board
    assert "rank 1 (3-way tie)" in (lab / "_site" / "cards" / "tie-ff" / "a-word.svg").read_text()


def test_the_builders_errors_and_folders_stay_off_the_site(lab):
    card = page(lab, "cards/tie-ff/a-word.html").text
    assert "the machine that checks cards could not run it" in card and "venvs" not in card
    assert "See c.npz." in page(lab, "cards/tie-ff/c-waiting.html").text


def test_a_card_that_only_crashed_does_not_lead(lab):
    board = page(lab, "boards/crashes-c1/index.html").text
    assert "No leader: no policy has solved an episode. 2 episodes crashed" in board
    assert "broken all 2 crashed" in board


def test_a_lead_between_different_starts_is_not_established(lab):
    board = page(lab, "boards/drift-d1/index.html").text
    assert "The cards' starts differ" in board and "Is the lead significant? Not on these episodes" in board
    assert "△30–0 p < 0.001‡" in board and "▲30" not in board


def test_faulty_files_are_left_out_and_named(lab):
    warnings = (lab / "warnings.txt").read_text()
    for name in ("cut.json", "protocols/cut.yaml", "methods/cut.yaml", "lost.yaml", "close.yaml"):
        assert name in warnings
    assert "1 file among the cards could not be read" in page(lab, "index.html").text
    assert not any("javascript" in link for link in page(lab, "methods/close/index.html").links)


def test_the_front_page_leads_with_suites_and_ends_with_the_starters(lab):
    text = page(lab, "index.html").text
    order = [
        "Suites",
        "both version 1",
        "Benchmarks",
        "Judged by a person",
        "Starter benchmarks",
        "mujoco-reach v",
    ]
    assert sorted(order, key=text.index) == order


def test_a_suite_shows_what_table_gives(lab):
    text = page(lab, "suites/both/index.html").text
    with chdir(lab):
        expected = table([lab / "scorecards" / "near", lab / "scorecards" / "far"], suite="both")
    for row in expected["rows"][:3]:
        figures = [
            (row["mean"], row["mean_ci95"]),
            *((c["mean"], c["mean_ci95"]) for c in row["cells"].values()),
        ]
        shown = " ".join(f"{percent(mean)} {SUCCESS.interval(ends)}" for mean, ends in figures)
        assert f"{row['title']} 3 training seeds {shown}" in text
    assert "script: It lacks a board, so it has no mean and no rank." in text
    assert {pair["established"] for pair in expected["pairs"]} == {True, False}
    for pair in expected["pairs"]:
        low, high = (f"{100 * end:+.1f}".replace("-", "−") for end in pair["difference_ci95"])
        verdict = (
            "wins: established" if pair["established"] else "not separated These results cannot rule out"
        )
        assert re.search(
            re.escape(f"{low} to {high} {p_value(pair['p_two_sided'])} ") + f"[^+]*{verdict}", text
        )


def test_a_board_ranks_a_methods_seeds_as_one_row(lab):
    text = page(lab, "boards/near-11/index.html").text
    with chdir(lab):
        best = table(lab / "scorecards" / "near")["rows"][0]
    figures = f"{percent(best['mean'])} {SUCCESS.interval(best['mean_ci95'])}"
    assert f"Who leads {best['title']} {percent(best['mean'])} That is its mean over 3 training seeds" in text
    assert f"{best['title']} mean of 3 training seeds {figures}" in text
    assert "Rank of its method 1 of 4" in page(lab, f"cards/near-11/{best['method']}-2.html").text


def test_scores_and_success_within_fewer_steps_are_the_cards(lab):
    text, card = (
        page(lab, "boards/near-11/index.html").text,
        Scorecard.load(lab / "scorecards/near/script.json"),
    )
    early = sum(card.episodes[key] for key, steps in card.evidence.steps.items() if steps <= 50) / 40
    assert f"script {percent(early)} within 50 steps" in text
    assert re.search(
        rf"script made-up \S+ \S+ {sum(card.evidence.scores.values()) / 40:.3f} not yet checked", text
    )


def test_a_methods_page_has_its_record_its_results_and_bibtex(lab):
    method = page(lab, "methods/diffusion/index.html")
    assert "Diffusion <b>π</b> {x method A. Müller, B & C" in method.text and "263,000,000" in method.text
    assert {"https://arxiv.org/abs/2303.04137", "https://example.org/weights"} <= set(method.links)
    pages = {"suites/both/index", "boards/near-11/index", "boards/far-11/index", "cards/far-11/diffusion-2"}
    assert {f"../../{name}.html" for name in pages} <= set(method.links)
    assert r"author = {M{\"{u}}ller, A. and B{ }{\&}{ C}}, year = {2023}" in method.text
    assert "It has no record yet" in page(lab, "methods/cloning/index.html").text


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "}{", "a}, evil = {b"])
def test_bibtex_keeps_a_strangers_text_inside_its_field(name):
    first, *fields, last = bibtex(
        name, name, authors=[name], url=f"https://example.org/{name}", note=name
    ).split("\n")
    assert re.fullmatch(r"@misc\{[\w.-]*,", first) and last == "}" and len(fields) == 4
    for field in fields:
        *inside, end = accumulate({"{": 1, "}": -1}.get(mark, 0) for mark in field.partition(" = ")[2][:-1])
        assert min(inside) > 0 == end


def test_boards_of_trials_say_who_judged_and_show_their_settings(lab):
    (loose,) = lab.glob("_site/boards/*loose*/index.html")
    text = Page(loose).text
    assert "A person judged these outcomes" in text and "each policy is rated on its own" in text
    assert "It solved 2 of 3 episodes" in text and "2/3" in text and "4/8" in text
    assert "imported with these settings" in text and "neither known" not in text


def test_one_date_gives_no_history(lab):
    assert "over time" not in page(lab, "boards/small-realtime-*/index.html").text.lower()
    assert "Best score over time" in page(lab, f"boards/{BOARD}/index.html").text


def test_the_page_for_a_missing_address_leads_to_the_boards(lab):
    assert f"https://example.org/board/boards/{BOARD}/index.html" in page(lab, "404.html").links


def test_short_names_stay_apart():
    names = [
        f"openvla_7b_oft_libero_finetuned_lr{lr}_seed{seed}" for lr in ("1e-4", "5e-4") for seed in (1, 2)
    ]
    names += ["x" * 150 + "a", "x" * 150 + "b", "x" * 150, "short"]
    shorts = short_names(names)
    assert len(set(shorts)) == len(names) and max(map(len, shorts)) < 30 and shorts[-1] == "short"


def test_the_first_releases_addresses_are_all_there(lab):
    board = [
        f"boards/{BOARD}/{name}"
        for name in ("index.html", "pair.html", "board.json", "board.csv", "board.tex")
    ]
    card = [f"cards/{BOARD}/weak.{ending}" for ending in ("html", "json", "svg")]
    for address in ("index.html", "404.html", "manual/site.html", *board, *card):
        assert (lab / "_site" / address).is_file()
    assert {"ranking", "pairs", "tasks", "history", "protocol", "cite"} <= page(lab, board[0]).ids
    head = (lab / "_site" / board[3]).read_text("utf-8-sig").partition("\n")[0]
    assert head.startswith(
        "policy,rank,rank_range_low,rank_range_high,success_mean,success_ci95_low,success_ci95_high,steps_mean,"
        "solved_steps_mean,safety_interventions_mean,n_episodes,n_scored,n_unscored,n_solved,privileged,imported,"
        "trust,agent_type,date,git_sha,card,protocol,version,digest"
    )


def test_realtime_cost_is_that_of_compare(lab):
    cards = [lab / "scorecards" / name / "it-s-knn.json" for name in ("small", "small-realtime")]
    result = compare(*cards, across_timing=True)
    assert result["candidate_wins"] > 0
    figures = f"{result['candidate_wins']}–{result['parent_wins']} {p_value(result['p_two_sided'])}"
    for path in lab.glob("_site/boards/small-*/index.html"):
        section = Page(path).text.partition("What realtime costs")[2].partition("Best score")[0]
        assert figures in section and "sync only" not in section
    assert "What realtime costs" not in page(lab, f"boards/{BOARD}/index.html").text


def test_a_long_table_of_costs_goes_on_in_a_page_of_its_own(lab):
    last = "twin 20 70.0% not yet checked 60.0% not yet checked −10.0 points 10–0 0.002 worse in realtime"
    assert last in page(lab, "boards/*/cost-*.html").text
    board = page(lab, "boards/mujoco-reach-realtime-*/index.html").text
    assert last not in board and "All 21 policies that are on both boards" in board


def test_downloads_hold_the_leaderboards_rows(lab):
    folder = lab / "_site" / "boards" / BOARD
    (expected,) = leaderboard(lab / "scorecards" / "made-up")
    rows = json.loads((folder / "board.json").read_text())["rows"]
    assert all(row.items() >= wanted.items() for row, wanted in zip(rows, expected["rows"], strict=True))
    assert rows[0]["card"] == f"https://example.org/board/cards/{BOARD}/oracle.json"
    lines = list(csv.DictReader((folder / "board.csv").read_text("utf-8-sig").splitlines()))
    assert [
        (line["policy"], line["n_solved"], line["rank_range_low"], line["trust"]) for line in lines[:2]
    ] == [
        ("oracle", "40", "", "self-reported"),
        ("strong", "38", "1", "replayed"),
    ]
    assert r"1 & 1 & strong & 95.0\% & 83.5--98.6\% & 0 & replayed \\" in (folder / "board.tex").read_text()


def test_awkward_text_stays_text_in_every_file(lab):
    site, board = lab / "_site", page(lab, f"boards/{AWKWARD}/index.html")
    for number, name in enumerate(AWKWARD_NAMES):
        card = site / "cards" / AWKWARD / f"c{number}.html"
        assert name in board.text and f"{name} more" in Page(card).text
        assert ElementTree.parse(card.with_suffix(".svg")).getroot()[0].text.startswith(name)
    lines = csv.DictReader((site / "boards" / AWKWARD / "board.csv").read_text("utf-8-sig").splitlines())
    assert {line["policy"] for line in lines} == {f"'{n}" if n[0] in "=-" else n for n in AWKWARD_NAMES}
    latex = r"\textbackslash{}input\{x\} 50\% $\$$a\_b\textasciicircum{}c$\$$ \&\\\textasciitilde{}"
    assert latex in (site / "boards" / AWKWARD / "board.tex").read_text()


def test_odd_and_bare_cards_render(lab):
    site = lab / "_site"
    assert len(list(site.glob("cards/*/*.html"))) == len(list(lab.glob("scorecards/*/*.json"))) + 1
    for badge in site.glob("cards/*/*.svg"):
        ElementTree.parse(badge)
    odd = page(lab, "boards/odd-bb/index.html").text
    assert r"odd\x00\x1b\u202e" in odd and "imported, unpaired" in odd
    assert "its cards list no episodes" in page(lab, "boards/bare-ee/index.html").text


def test_no_link_is_broken(lab):
    # The page for missing addresses names its files from the root of the host.
    assert [link for link in broken_links(lab / "_site") if not link.startswith("404.html: /board/")] == []
    assert len(page(lab, "manual/site.html").links) > len(list(ROOT.glob("docs/*.md")))


@pytest.mark.slow
def test_a_rebuild_gives_the_same_bytes_and_keeps_only_what_is_not_ours(lab, tmp_path):
    out = tmp_path / "site"
    (out / "boards" / "gone").mkdir(parents=True)
    for name in (".hylo-site", "CNAME", "boards/gone/index.html"):
        (out / name).touch()
    hylo("bench", "site", lab, "--verified", "verified", "--out", out, cwd=lab, env={"TZ": "Asia/Tokyo"})
    assert contents(out) == contents(lab / "_site") | {Path("CNAME"): b""}


@pytest.mark.slow
def test_a_failed_build_leaves_the_site_whole(lab, monkeypatch):
    before = contents(lab / "_site")

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("hylo.site.downloads.board_downloads", full)
    with chdir(lab), pytest.raises(OSError, match="No space"):
        build_site()
    assert contents(lab / "_site") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "mine"}, "did not make this folder, and it holds thesis.tex"),
        ({"out": "mine/thesis.tex"}, "this is a file"),
        ({"out": "scorecards/site"}, "overlaps the cards"),
        ({"out": "."}, "overlaps the cards"),
        ({"dirs": "nowhere"}, "nowhere: no such file or folder"),
        ({"verified": "mine"}, "no report.json"),
        ({"builder": "mkdoc"}, "did you mean 'mkdocs'"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, options, message):
    save(tmp_path, made_up_card("a", "10"))
    Path("mine").mkdir()
    Path("mine/thesis.tex").write_text("years of work")
    before = contents(tmp_path)
    with pytest.raises(BadInput, match=message):
        build_site(**options)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel: x", "did you mean 'title'"),
        ("url: example.org", "url: write a web address"),
        ("repository: javascript:alert(1)", "repository: write a web address"),
        ("repository: https://me:token@example.org/x", "no login"),
        ("- title", "expected keys with values"),
    ],
)
def test_bad_settings_name_the_file_and_the_field(text, message):
    Path("site.yaml").write_text(text)
    with pytest.raises(BadInput, match=f"site.yaml: .*{message}"):
        load_settings()


def test_settings_as_people_save_them():
    Path("site.yaml").write_bytes(
        b"\xef\xbb\xbftitle: 2026\r\nurl:\r\nrepository: https://example.org/x.git/\r\n"
    )
    settings = load_settings()
    assert (settings.title, settings.url, settings.repository) == ("2026", None, "https://example.org/x")


@pytest.mark.slow
def test_serve_previews_a_helpful_page_when_there_is_no_card():
    write_protocol(Path("protocols", "ours.yaml"), small_reach(name="ours", description="Our own reach."))
    with subprocess.Popen(
        [HYLO, "bench", "site", "--serve", "--port", "0"], stdout=subprocess.PIPE
    ) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            front = build_opener(ProxyHandler({})).open(address).read().decode()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    assert "No scorecards yet" in front and "hylo bench run ours " in front and "Our own reach." in front


@pytest.mark.slow
def test_zensical_builds_the_same_pages(lab, tmp_path):
    require(find_spec("zensical"), "zensical")
    with chdir(lab):
        site = build_site(out=tmp_path / "site", verified="verified", builder="zensical").parent
    for name in ("index.html", f"boards/{BOARD}/index.html"):
        assert Page(site / name).text.replace("Skip to content ", "") == page(lab, name).text
    assert "statistics.html#" in (site / "manual" / "search.js").read_text()
    assert (
        "Next: " in Page(site / "manual" / "site.html").text and "no page at" in Page(site / "404.html").text
    )
    assert "Holm's correction" in Page(site / "manual" / "statistics.html").text
    assert [link for link in broken_links(site) if not link.startswith("404.html: ")] == []


def test_history_follows_moves_and_distrusts_a_shallow_clone(tmp_path):
    root = tmp_path / "full"
    moved, plain, loose = (root / "scorecards" / name for name in ("b/é x.json", "a/p.json", "a/loose.json"))
    made_up_card("moved", "10").save(root / "scorecards" / "a" / "first.json")
    git("init", "-q", cwd=root)
    assert read_history([root / "scorecards" / "a" / "first.json"]).popitem()[1].added is None
    first = commit(root, "2026-01-01")
    moved.parent.mkdir()
    (root / "scorecards" / "a" / "first.json").rename(moved)
    made_up_card("plain", "01").save(plain)
    second = commit(root, "2026-01-02")
    made_up_card("loose", "11").save(loose)
    found = read_history([moved, plain, loose])
    assert [entry.added and entry.added.sha for entry in found.values()] == [first, second, None]
    git("clone", "-q", "--depth", "1", root.as_uri(), "shallow", cwd=tmp_path)
    (cut,) = read_history([tmp_path / "shallow" / plain.relative_to(root)]).values()
    assert (cut.added, cut.remote) == (None, None)


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@example.org:lab/board.git", REPOSITORY),
        ("ssh://git@example.org:22/lab/board", REPOSITORY),
        ("https://token@example.org/lab/board.git/", REPOSITORY),
        ("/srv/git/board.git", None),
        ("javascript://example.org/x", None),
    ],
)
def test_remotes_become_web_addresses(remote, address):
    assert web_address(remote) == address


def test_a_file_that_cannot_be_written_fails_the_build(tmp_path):
    with pytest.raises(OSError, match="No such file"), writing(tmp_path) as write:
        for _ in range(100):
            write("nowhere/page.html", b"x" * 10_000)
