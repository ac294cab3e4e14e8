"""The built files: what they say, and what the command does to its folder."""

import csv
import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

import pytest

from hylo.bench import build_site, compare, leaderboard, load_protocol, run_protocol
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text
from hylo.site.settings import load_settings
from hylo.store.history import read_history
from hylo.store.provenance import web_address
from hylo.store.report import Trust, content_hash, write_report
from support import HYLO, ROOT, git, hylo, ik, made_up_card, measured, require, small_reach
from support.sites import AWKWARD_NAMES, BOARD, UNPAIRED, Page, broken_links, contents, save

AWKWARD = "awkward-aa"
REPOSITORY = "https://example.org/lab/board"


def commit(root, date):
    git("add", "-A", cwd=root)
    dated = os.environ | {"GIT_COMMITTER_DATE": f"{date}T12:00:00Z"}
    subprocess.run(["git", "commit", "-qm", date], cwd=root, env=dated, check=True)
    return git("rev-parse", "HEAD", cwd=root)


def on(protocol, digest, version="1"):
    return {"protocol": protocol, "protocol_digest": digest, "protocol_version": version}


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
    commit(root, "2026-02-06")
    made_up_card("strong", "1" * 38 + "00", code={"git_sha": "ab" * 20}).save(
        tree / "made-up" / "strong.json"
    )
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

    levels = {"strong": "replayed", "weak": "re-run"}
    entries = {
        content_hash(tree / "made-up" / f"{name}.json"): Trust(level=level) for name, level in levels.items()
    }
    write_report(root / "verified", entries, {})
    (root / "site.yaml").write_text("title: Our <b>lab</b> {{ 1 }}\nurl: https://example.org/board/\n")
    hylo("bench", "site", "--verified", "verified", cwd=root)
    return root


def page(lab, pattern):
    (path,) = (lab / "_site").glob(pattern)
    return Page(path)


def test_front_names_each_leader_its_standing_and_its_trust(lab):
    front = page(lab, "index.html")
    assert "strong 95.0% Lead established replayed" in front.text
    assert "4 entries →updated 2026-03-07" in front.text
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
    assert "1 1 strong made-up 95.0% 83.5–98.6% replayed – – 0 2026-01-05 abababa" in board.text
    assert "2 2 crashy made-up 30.0% 18.1–45.4% self-reported – – 28 2026-02-06" in board.text
    assert f"{REPOSITORY}/commit/{'ab' * 20}" in board.links
    assert "26 wins, 0 losses, two-sided p = 3e-08. That result depends on counting unscored" in board.text
    assert "▲26–0 p 3e-08†" in board.text
    assert "https://example.org/board/boards/" + BOARD in board.text


def test_a_replaced_card_does_not_rewrite_the_records(lab):
    records = "2026-03-07 strong 95.0% 2026-02-06 crashy 30.0% 2026-01-05 weak 12.5%"
    assert records in page(lab, f"boards/{BOARD}/index.html").text


def test_card_links_its_commits_and_offers_itself(lab):
    last, _, first = git("log", "--format=%H", cwd=lab).split()
    card = page(lab, f"cards/{BOARD}/strong.html")
    assert {f"{REPOSITORY}/commit/{sha}" for sha in (first, last, "ab" * 20)} <= set(card.links)
    assert "not which policy chose them" in card.text
    copy = lab / "_site" / "cards" / BOARD / "strong.json"
    assert copy.read_bytes() == (lab / "scorecards" / "made-up" / "strong.json").read_bytes()
    assert "95.0% · rank 1 · replayed" in copy.with_suffix(".svg").read_text()


def test_no_file_holds_a_login_or_a_local_path(lab):
    for path, content in contents(lab / "_site").items():
        assert b"hunter2" not in content and bytes(lab) not in content, path


def test_the_command_on_a_card_reproduces_it(lab, tmp_path):
    (path,) = lab.glob("_site/cards/small-realtime-*/*.html")
    words = shlex.split(re.search(r"hylo (bench run .*?) First download", Page(path).text)[1])
    (protocol,) = lab.glob("_site/boards/small-realtime-*/protocol.yaml")
    (tmp_path / "protocol.yaml").write_bytes(protocol.read_bytes())
    again = Scorecard.load(json.loads(hylo(*words).stdout)["scorecard"])
    assert measured(again) == measured(Scorecard.load(path.with_suffix(".json")))


def test_realtime_cost_is_that_of_compare(lab):
    cards = [lab / "scorecards" / name / "it-s-knn.json" for name in ("small", "small-realtime")]
    result = compare(*cards, across_timing=True)
    assert result["candidate_wins"] > 0
    figures = f"{result['candidate_wins']}–{result['parent_wins']} {p_text(result['p_two_sided'])}"
    for path in lab.glob("_site/boards/small-*/index.html"):
        section = Page(path).text.partition("What realtime costs")[2].partition("Best score")[0]
        assert figures in section and "sync only" not in section
    assert "What realtime costs" not in page(lab, f"boards/{BOARD}/index.html").text


def test_a_long_table_of_costs_goes_on_in_a_page_of_its_own(lab):
    last = "twin 20 70.0% 60.0% −10.0 points 10–0 0.002 worse in realtime"
    assert last in page(lab, "boards/*/cost-*.html").text
    board = page(lab, "boards/mujoco-reach-realtime-*/index.html").text
    assert last not in board and "All 21 policies that are on both boards" in board


def test_downloads_hold_the_leaderboards_rows(lab):
    folder = lab / "_site" / "boards" / BOARD
    (expected,) = leaderboard(lab / "scorecards" / "made-up")
    rows = json.loads((folder / "board.json").read_text())["rows"]
    assert all(row.items() >= wanted.items() for row, wanted in zip(rows, expected["rows"], strict=True))
    assert all((folder / row["card"]).is_file() for row in rows)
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
    latex = r"\textbackslash{}input\{x\} 50\% \$a\_b\textasciicircum{}c\$ \& \textasciitilde{}"
    assert latex in (site / "boards" / AWKWARD / "board.tex").read_text()


def test_odd_and_bare_cards_render(lab):
    site = lab / "_site"
    assert len(list(site.glob("cards/*/*.html"))) == len(list(lab.glob("scorecards/**/*.json")))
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
def test_a_failed_build_leaves_the_site_whole(lab, tmp_path, monkeypatch):
    before = contents(lab / "_site")
    (tmp_path / "cut.json").write_text('{"policy": ')
    done = hylo("bench", "site", "scorecards", tmp_path, cwd=lab, status=2)
    assert "cut.json: not valid JSON at line 1" in done.stderr and "Traceback" not in done.stderr

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("hylo.site.downloads.board_csv", full)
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
        b"\xef\xbb\xbftitle: 2026\r\nurl:\r\nrepository: https://example.org/x/\r\n"
    )
    settings = load_settings()
    assert (settings.title, settings.url, settings.repository) == ("2026", None, "https://example.org/x")


@pytest.mark.slow
def test_serve_previews_a_helpful_page_when_there_is_no_card():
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
    assert "No scorecards yet" in front and "hylo bench run" in front


@pytest.mark.slow
def test_zensical_builds_the_same_pages(lab, tmp_path):
    require(find_spec("zensical"), "zensical")
    with chdir(lab):
        site = build_site(out=tmp_path / "site", verified="verified", builder="zensical").parent
    for name in ("index.html", f"boards/{BOARD}/index.html"):
        assert Page(site / name).text.replace("Skip to content ", "") == page(lab, name).text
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
