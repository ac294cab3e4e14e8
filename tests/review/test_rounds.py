"""The rules of fresh rounds, with built-in policies and drand's real signatures."""

import hashlib
import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from hylo.bench import (
    BadInput,
    InfraFault,
    Scorecard,
    check,
    compare,
    draw_round,
    json_schema,
    leaderboard,
    list_protocols,
    lock_protocols,
    play_round,
    run_protocol,
    seal_round,
    table,
)
from hylo.catalogue.beacon import first_after, is_signed, published_at
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.round import Result, read_round
from hylo.results.leaderboard import load_boards
from hylo.results.rounds import fresh_entry, round_reports
from support import ROOT, changed, git, ik, small_reach, write_protocol
from support.labs import commit, edit, errors, own, put, renamed, scored, start_lab, warnings
from support.peers import gym_protocol
from support.rounds import DUE, SIGNATURES, at, beacon, drand_server

ROUND, CARDS = Path("rounds/small-1.yaml"), Path("scorecards/small-round-1")
SEALED = DUE - 3600


@pytest.fixture(scope="module")
def _labs(tmp_path_factory):
    """One lab when its round is sealed for drand's round 1000, and one when that is played."""
    folder = tmp_path_factory.mktemp("labs")
    (folder / "played").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "played")
        with at(SEALED, patch):
            start_lab(small_reach(2))
            scored(ik(0.3), "ik", replay=False, method="ik", training_seed=1)
            scored(ik(0.02), "slow", replay=False)
            scored(own("Script", chunks=[[0, 0]]), "own code")
            commit()
            git("tag", "before", cwd=".")
            assert seal_round("small", episodes=5) == ROUND
            commit()
        shutil.copytree(".", folder / "sealed")
        draw_round(ROUND, beacon=saved(beacon(), folder / "beacon.json"))
        played = play_round(ROUND)
        commit()
    return folder, played


@pytest.fixture
def sealed(_labs):
    shutil.copytree(_labs[0] / "sealed", ".", dirs_exist_ok=True)


@pytest.fixture
def played(_labs):
    shutil.copytree(_labs[0] / "played", ".", dirs_exist_ok=True)
    return _labs[1]


def saved(answer, path=Path("beacon.json")):
    path.write_text(json.dumps(answer))
    return path


def rewrite(change):
    fields = yaml.safe_load(ROUND.read_text())
    change(fields)
    ROUND.write_text(yaml.safe_dump(fields))


def test_a_round_is_played_on_the_documented_seeds(played):
    found = read_round(ROUND)
    assert (found.drand_round, found.episodes) == (1000, 6)
    text = f"hylo.round/v1|{beacon()['randomness']}|{small_reach(2).digest}|0"
    first = 2**30 + int(hashlib.sha256(text.encode()).hexdigest()[:16], 16) % (2**30 - 3 + 1)
    assert [entry["policy"] for entry in played["entries"]] == ["ik", "slow"]
    for entry in played["entries"]:
        card, public = (Scorecard.load(f"{at}/{entry['policy']}.json") for at in (CARDS, "scorecards/small"))
        assert [int(key.split("#")[1]) for key in card.episodes] == [first, first + 1, first + 2] * 2
        assert (entry["public"], entry["fresh"]) == (
            public.metrics["success_mean"],
            card.metrics["success_mean"],
        )
        counts = [[list(c.episodes.values()).count(outcome) for outcome in (1, 0)] for c in (public, card)]
        assert entry["p_drop"] == pytest.approx(fisher_exact(counts, alternative="greater").pvalue)
        assert card.method == public.method and "/labs" not in card.model_dump_json()
    assert check().faults == []
    jsonschema.validate(yaml.safe_load(ROUND.read_text()), json_schema("round"))
    assert play_round("small-1") == played and draw_round(ROUND)["randomness"] == beacon()["randomness"]
    assert git("status", "--short", cwd=".") == ""


def test_its_board_is_an_ordinary_one_that_never_passes_for_the_public_one(played):
    assert compare(CARDS / "ik.json", CARDS / "slow.json")["n_pairs"] == 6
    with pytest.raises(BadInput, match="digest"):
        compare(CARDS / "ik.json", "scorecards/small/ik.json")
    assert {board["protocol"]: board["status"] for board in leaderboard()} == {
        "small": "current",
        "small-round-1": "round",
    }
    assert not [protocol for protocol in list_protocols() if "round" in protocol.name]
    assert [list(table(at)["rows"][0]["cells"]) for at in ("scorecards", CARDS)] == [
        ["small"],
        ["small-round-1"],
    ]
    write_protocol(Path("protocols/namesake.yaml"), small_reach(name="small-round-1"))
    lock_protocols()
    assert "a protocol has the name of this round's board" in errors(check())[0]


def test_a_fresh_score_follows_the_policy_and_not_its_name(played):
    reports = round_reports(Catalogue(Path.cwd()), load_boards("scorecards"))
    assert "drand" in reports[0].origin and reports[0].beacon_url.endswith("/public/1000")
    alias = Scorecard.load(renamed(Path("scorecards/small/slow.json"), "alias"))
    assert fresh_entry(alias, reports)[1].policy == "slow"
    assert fresh_entry(Scorecard.load(scored(ik(0.4), "ik", replay=False)), reports) is None
    edit(CARDS / "slow.json", lambda card: card["episodes"].update(dict.fromkeys(card["episodes"], 1)), True)
    [report] = round_reports(Catalogue(Path.cwd()), load_boards("scorecards"))
    assert [entry.fresh is None for entry in report.entries] == [False, True]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (beacon(123), "it is 123, but the seal names 1000"),
        (beacon(signature=SIGNATURES[123]), "did not sign"),
        (beacon(signature=SIGNATURES[1000][:-1] + "8"), "did not sign"),
        (beacon(signature="c0" + "00" * 47), "did not sign"),
        (beacon(signature="00"), "did not sign"),
        (beacon(randomness="0" * 64), "does not follow"),
        ([], "no drand beacon"),
    ],
)
def test_only_the_named_beacon_is_taken(sealed, monkeypatch, answer, why):
    before = ROUND.read_text()
    with pytest.raises(BadInput, match=why):
        draw_round(ROUND, beacon=saved(answer))
    if answer:
        with drand_server(answer, monkeypatch) as (server, _), pytest.raises(BadInput, match=why):
            draw_round(ROUND, server=server)
    assert ROUND.read_text() == before


def test_draw_fetches_the_beacon_once_it_is_due(sealed, monkeypatch):
    with pytest.raises(BadInput, match="not drawn yet"):
        play_round(ROUND)
    with drand_server(None, monkeypatch) as (server, _), pytest.raises(InfraFault, match=r"404.*--beacon"):
        draw_round(ROUND, server=server)
    with drand_server(beacon(), monkeypatch) as (server, asked), at(DUE - 60, monkeypatch):
        with pytest.raises(BadInput, match="at 2023-08-23 15:59:24 UTC"):
            draw_round(ROUND, server=server)
        monkeypatch.setattr("time.sleep", (slept := []).append)
        assert not asked
        assert draw_round(ROUND, server=server + "/", wait=True)["randomness"] == beacon()["randomness"]
    assert slept[0] >= 60 and len(asked) == 1 and check().passed


@given(st.floats(1.7e9, 4e9))
def test_the_named_round_is_the_first_that_is_late_enough(moment):
    number = first_after(moment)
    assert published_at(number - 1) < moment <= published_at(number)


def test_real_signatures_pass_for_their_own_round_only():
    assert [is_signed(n, signature) for n in SIGNATURES for signature in SIGNATURES.values()] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda r: (r["entries"].pop(), r["results"].pop("slow")), "entries: this is not as the commit"),
        (put("entries", 1, "public_solved", 0), "entries: this is not as the commit"),
        (put("entries", 0, "agent", own("Script")), "neither a built-in policy nor a submitted model"),
        (put("taken_seeds", [2**30]), "taken_seeds: this is not as the commit"),
        (put("sealed_at", DUE - 3599), "not an hour after the seal"),
        (put("drand_round", 1001), "not drand's signature of its round 1001"),
        (put("beacon", "signature", SIGNATURES[123]), "not drand's signature"),
        (put("beacon", "randomness", "a" * 64), "does not follow from its signature"),
        (
            lambda r: r.update(drand_round=None, beacon={"randomness": "a" * 64}),
            "drand_round: this is not as",
        ),
        (lambda r: (r.pop("beacon"), r.pop("results")), "beacon: this is not as the commit"),
        (put("results", "ik", {"solved": 0, "failure": "it crashed"}), "results.ik: this is not as"),
        (lambda r: r["results"].pop("ik"), "results.ik: this is not as"),
    ],
)
def test_nothing_in_a_round_can_be_changed_even_on_main(played, change, why):
    rewrite(change)
    commit()
    assert any(why in fault for fault in errors(check()))
    git("checkout", "HEAD~", "--", "rounds", cwd=".")
    commit()
    assert check(base="HEAD~").passed


def test_nothing_in_a_round_can_be_dropped(played):
    (CARDS / "slow.json").unlink()
    assert "the card of slow in scorecards/small-round-1 is missing" in errors(check())[0]
    shutil.rmtree(CARDS)
    shutil.rmtree("rounds")
    commit()
    assert "a round that was sealed stays listed" in errors(check())[0]
    with pytest.raises(BadInput, match="must pass before a seal"):
        seal_round("small", local=True)


def test_a_round_outlives_its_public_cards_and_its_protocol(played):
    ROUND.write_bytes(b"\xef\xbb\xbf" + yaml.safe_dump(yaml.safe_load(ROUND.read_text())).encode())
    ROUND.write_bytes(ROUND.read_bytes().replace(b"\n", b"\r\n"))
    Path("scorecards/small/slow.json").unlink()
    write_protocol(Path("protocols/small.yaml"), small_reach(version="2"))
    lock_protocols()
    assert check(base="main").passed and play_round(ROUND) == played
    assert Catalogue(Path.cwd()).board(Scorecard.load(CARDS / "ik.json").board).retired


def test_only_a_sealed_entrys_recorded_card_joins_the_board(played):
    protocol = Catalogue(Path.cwd()).board_of_round(ROUND.resolve()).protocol
    late = run_protocol(protocol, ik(0.5), "late")[1]
    assert "has sealed no entry of this name" in errors(check())[0]
    late.unlink()
    edit(CARDS / "ik.json", put("code", "evidence", "artifacts", {"w.npz": "a" * 64}))
    assert "are not those that rounds/small-1.yaml has sealed" in errors(check())[0]
    git("checkout", ".", cwd=".")
    edit(CARDS / "ik.json", put("notes", "better now"))
    assert "a round's cards and replays stay as they are" in errors(check(base="main"))[0]
    git("checkout", ".", cwd=".")
    card = Scorecard.load(run_protocol(protocol, ik(0.5), "slow")[1])
    rewrite(put("results", "slow", Result.of(card).model_dump()))
    assert "are not those that rounds/small-1.yaml has sealed" in errors(check())[-1]


def test_dates_that_the_author_chose_prove_nothing_to_a_pull_request(played, monkeypatch):
    assert "the seal is new to this branch" in errors(check(base="before"))[0]
    git("reset", "-q", "--hard", "HEAD~", cwd=".")
    assert "the seal is new to this branch" in errors(check(base="before"))[0]
    with at(DUE - 1, monkeypatch):
        result = check(base="before")
    assert result.passed and "Make sure that it comes from a maintainer" in warnings(result)[0]


def test_a_seal_that_came_too_late_stays_listed_but_is_never_drawn(sealed):
    git("reset", "-q", "before", cwd=".")
    with pytest.raises(BadInput, match="commit and push this seal first"):
        draw_round(ROUND, beacon=saved(beacon()))
    commit()
    assert (result := check()).passed and "no earlier commit has the seal" in warnings(result)[0]
    with pytest.raises(BadInput, match="Leave it undrawn"):
        draw_round(ROUND, beacon="beacon.json")
    rewrite(put("beacon", {key: beacon()[key] for key in ("randomness", "signature")}))
    assert "no earlier commit has the seal" in errors(check())[0]
    with pytest.raises(BadInput, match="no earlier commit"):
        play_round(ROUND)


def test_a_new_seal_must_match_the_public_board(sealed, monkeypatch):
    git("reset", "-q", "before", cwd=".")
    with at(SEALED, monkeypatch):
        rewrite(lambda fields: fields["entries"].pop())
        assert "it leaves out slow" in warnings(check())[0]
        rewrite(put("entries", 0, "public_solved", 1))
        assert "has no such card as ik" in errors(check())[0]


def test_a_local_round_says_so_and_is_drawn_once(sealed):
    path = seal_round("protocols/small.yaml", local=True)
    with pytest.raises(BadInput, match="sealed with --local"):
        draw_round(path, beacon=saved(beacon()))
    undrawn = path.read_text()
    draw_round(path)
    commit()
    reports = round_reports(Catalogue(Path.cwd()), [])
    assert [(r.round.number, r.drawn, len(r.entries)) for r in reports] == [(2, True, 2), (1, False, 2)]
    assert reports[0].origin.startswith("Drawn by the maintainer") and reports[0].beacon_url is None
    path.write_text(undrawn)
    with pytest.raises(BadInput, match="drawn only once"):
        draw_round(path)


def test_what_has_no_round(sealed):
    write_protocol(Path("protocols/draft.yaml"), small_reach(name="draft"))
    for protocol, options, why in [
        ("libero-10", {}, "only stored starts"),
        ("mujoco-table", {}, "nothing to run"),
        ("draft", {}, "hylo bench lock"),
        ("small", {"episodes": 0}, "between 1 and"),
        ("small", {"hours": 0.9}, "between 1 and"),
    ]:
        with pytest.raises(BadInput, match=why):
            seal_round(protocol, **options)
    stored = changed("libero-10", benchmark={"type": "libero", "split": f"fresh:{2**30}-{2**30}"})
    with pytest.raises(BadInput, match="no new starts"):
        stored.episodes()


def test_seeds_that_a_split_lists_are_never_drawn():
    start_lab(protocol := gym_protocol(tasks=["Slider-v0"], train=[2**30 + 5], heldout=[3, 2**31 + 1]))
    run_protocol(protocol, "baseline.random", "random")
    draw_round(path := seal_round(protocol.name, local=True, episodes=4))
    assert play_round(path)["entries"][0]["fresh"] is not None and check().passed
    drawn = read_round(path)
    assert drawn.taken_seeds == [2**30 + 5]
    first = drawn.first_seed(4)
    for taken, moves in ((first - 1, False), (first, True), (first + 3, True), (first + 4, False)):
        assert (drawn.grown(taken_seeds=[taken]).first_seed(4) != first) == moves


def test_the_stored_round_opens_whole():
    shutil.copytree(ROOT / "tests/stored/0.3-round", ".", dirs_exist_ok=True)
    assert check().faults == [] and read_round(ROUND).drand_round == 1000
    assert [entry["fresh"] for entry in play_round(ROUND)["entries"]] == [1.0, 0.5]
