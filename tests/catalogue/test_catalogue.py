"""Which protocol a name or a board is, in a lab with protocols of its own."""

import json
from pathlib import Path

import pytest
import yaml

from hylo.bench import (
    BadInput,
    Scorecard,
    build_site,
    check,
    compare,
    leaderboard,
    list_protocols,
    load_protocol,
    lock_protocols,
    run_protocol,
    show_protocol,
    train,
)
from hylo.store.cards import store_card
from support import EXPECTED, changed, hylo, ik, made_up_card, small_reach, write_protocol
from support.labs import edit, own, put, scored, start_lab
from support.sites import Page, broken_links

POINT = {"benchmark": own("PointBenchmark", seeds=20), "env": own("Point", goal=1.0)}


def listed():
    return {tuple(line.split()[:2]): line for line in hylo("bench", "list").stdout.splitlines()}


def page(pattern):
    (path,) = Path("_site").glob(pattern)
    return Page(path).text


@pytest.mark.slow
def test_cut_cards_cannot_shrink_a_locked_board(monkeypatch, tmp_path):
    (lab := tmp_path / "lab").mkdir()
    monkeypatch.chdir(lab)
    start_lab(small_reach(**POINT))
    paths = [
        lab / scored(own("Script", chunks=[[1, 0, 0]]), name, replay=False) for name in ("a", "b", "whole")
    ]
    for path in paths[:2]:
        card = Scorecard.load(path)
        card.model_copy(update={"episodes": dict(list(card.episodes.items())[:2])}).save(path)
    Path("doubles.py").write_text("open('sprung', 'w')")
    for folder in (lab, tmp_path):  # from inside the lab, and from outside
        monkeypatch.chdir(folder)
        rows = leaderboard(lab)[0]["rows"]
        assert [(row["n_solved"], row["n_episodes"]) for row in rows] == [(20, 20), (2, 20), (2, 20)]
        assert compare(*paths[:2])["n_unscored"] == 18
    build_site(lab)
    assert "It solved 2 of 20 episodes" in page("cards/*/a.html")
    assert not list(tmp_path.rglob("sprung"))


def test_a_lock_file_cannot_shrink_a_built_in_board():
    start_lab(load_protocol("mujoco-reach"))
    run_protocol("mujoco-reach", ik(0.025), "ik")
    edit(Path("protocols/protocols.lock"), put("protocols", 0, "seeds", [[20000, 20001]]))
    assert leaderboard()[0]["rows"][0]["n_episodes"] == 100


def test_a_damaged_lock_file_is_not_passed_over_in_silence(caplog):
    start_lab()
    scored(ik(0.3), "ik", replay=False)
    Path("protocols/protocols.lock").write_text("{")
    assert leaderboard()[0]["rows"][0]["n_episodes"] == 6
    assert "protocols.lock: not valid JSON" in caplog.text


def test_a_labs_protocols_go_by_their_names():
    installed = {protocol.name for protocol in list_protocols()}
    old, new = small_reach(version="9"), small_reach(4, version="10", description="Two\nlines \x1b[2J")
    start_lab(small_reach(name="gone"), old)
    Path("protocols/gone.yaml").unlink()
    write_protocol(Path("protocols/any/file.yml"), new)
    lock_protocols()
    write_protocol(Path("protocols/draft.yaml"), small_reach(name="draft"))

    lines = listed()
    assert lines["small", "v10"].endswith(f"{new.digest}  Two lines \\x1b[2J (protocols/any/file.yml)")
    assert lines["small", "v9"].endswith("(protocols/small.yaml)")
    assert lines["draft", "v1"].endswith("not locked yet)") and lines["gone", "v1"].endswith("retired)")
    assert {protocol.name for protocol in list_protocols()} == {"small", "draft", *installed}
    assert yaml.safe_load(hylo("bench", "show", "small").stdout)["digest"] == new.digest
    assert run_protocol("small", ik(0.3), "ik")[0].protocol_version == "10"
    assert show_protocol("gone").startswith("# Retired")
    with pytest.raises(BadInput, match="gone is retired"):
        load_protocol("gone")
    with pytest.raises(BadInput, match="did you mean 'small'"):
        load_protocol("smal")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1", "0.5"])
def test_a_labs_protocol_wins_over_a_built_in_namesake(version):
    builtin, _ = run_protocol("mujoco-reach", ik(0.3), "ik", "elsewhere")
    start_lab(mine := small_reach(name="mujoco-reach", version=version))
    done = hylo("bench", "run", "mujoco-reach", "--policy", "baseline.planar_ik", "--name", "ik")
    assert json.loads(done.stdout)["n"] == 6 and "Using protocols/mujoco-reach.yaml" in done.stderr
    assert [line.split()[2] for (name, _), line in listed().items() if name == "mujoco-reach"] == [
        mine.digest
    ]
    assert check().passed

    store_card(builtin.model_copy(update={"episodes": dict(list(builtin.episodes.items())[:2])}), Path())
    build_site()
    assert "Not the current board" not in page(f"boards/*{mine.digest}/index.html")
    assert "replaced by another protocol" in page(f"boards/*{builtin.protocol_digest}/index.html")
    theirs = page(f"cards/*{builtin.protocol_digest}/*.html")
    assert "hylo bench run protocol.yaml" in theirs and "2 of 100 episodes" in theirs


def test_a_retired_namesake_gives_way_to_the_built_in_protocol():
    start_lab(small_reach(name="mujoco-reach"))
    run_protocol("mujoco-reach", ik(0.3), "old")
    Path("protocols/mujoco-reach.yaml").unlink()
    lock_protocols()
    assert len(run_protocol("mujoco-reach", ik(0.3), "new")[0].episodes) == 100
    assert check().passed and [board["status"] for board in leaderboard()].count("retired") == 1


def test_a_subfolder_keeps_the_labs_names_but_never_swaps_its_files(monkeypatch, tmp_path):
    start_lab(small_reach(name="mujoco-reach"), small_reach(name="own", **POINT))
    (tmp_path / "exp").mkdir()
    monkeypatch.chdir("exp")
    assert [len(run_protocol("mujoco-reach", ik(0.3), name)[0].episodes) for name in "ab"] == [6, 6]
    assert leaderboard()[0]["status"] == "current" and lock_protocols() == []
    Path("doubles.py").write_text((tmp_path / "doubles.py").read_text())
    with pytest.raises(BadInput, match=rf"file doubles\.py; run this command in {tmp_path}$"):
        run_protocol("own", "baseline.random", "p")
    assert "doubles.py:Point" in show_protocol("own")


def test_an_edit_under_a_locked_version_gives_a_warning(caplog):
    start_lab()
    write_protocol(Path("protocols/small.yaml"), small_reach(seed=1))
    list_protocols()
    assert "small.yaml: version: seed changed under version 1" in caplog.text


def test_training_keeps_to_the_built_in_protocol():
    start_lab(small_reach(name="mujoco-reach", **POINT))
    assert train("knn", "knn.npz")["n_episodes"] == 120


@pytest.mark.parametrize(("file", "locked"), [("mujoco-reach.yaml", False), ("other.yaml", True)])
def test_a_broken_namesake_never_falls_back_on_the_built_in_one(file, locked):
    path = write_protocol(Path("protocols", file), small_reach(name="mujoco-reach"))
    if locked:
        lock_protocols()
    path.write_text(path.read_text() + "sede: 1\n")
    with pytest.raises(BadInput, match=f"{file}: unknown key 'sede'"):
        load_protocol("mujoco-reach")
    assert load_protocol("mujoco-table").digest == EXPECTED["digests"]["mujoco-table"]


@pytest.mark.parametrize(
    "protocol",
    [*EXPECTED["digests"], changed("mujoco-reach", name="1e3", version="1.10", safety={"max_delta": 1})],
    ids=lambda protocol: getattr(protocol, "name", protocol),
)
def test_what_show_prints_loads_again(protocol):
    (saved := Path("saved.yaml")).write_text(show_protocol(protocol))
    assert load_protocol(saved) == load_protocol(protocol)
    saved.write_text(saved.read_text().replace("seed: 0", "seed: 1"))
    with pytest.raises(
        BadInput, match=r"saved\.yaml: digest: the other keys give \w{16}, not .* remove this line"
    ):
        load_protocol(saved)


@pytest.mark.slow
def test_the_site_tells_retired_and_stray_boards_from_current_ones():
    start_lab(small_reach(version="2"), small_reach(name="gone"))
    for name in ("small", "gone"):
        scored(ik(0.3), "ik", name, replay=False)
    Path("protocols/gone.yaml").unlink()
    write_protocol(Path("protocols/small.yaml"), small_reach(4, version="1"))
    lock_protocols()
    scored(ik(0.3), "ik", replay=False)
    run_protocol("mujoco-reach", ik(0.3), "ik")
    for name in ("mujoco-reach", "mujoco-table"):
        store_card(made_up_card("stray", "11", protocol=name, protocol_version="1-dev"), Path())
    build_site()

    tiles, _, past = page("index.html").partition("Boards that are not current")
    assert "small version 1 " in tiles and "mujoco-reach version 1 " in tiles
    assert "stray" not in tiles and "gone" not in tiles and "mujoco-table version" not in tiles
    assert "): retired, 1 card" in past and "not one of this leaderboard's protocols, 1 card" in past
    for pattern in ("boards/gone-*/index.html", "boards/gone-*/pair.html", "cards/gone-*/ik.html"):
        assert "Not the current board: retired. It keeps its results, and takes no new cards." in page(
            pattern
        )
    assert "current board (version 1)" in page(f"boards/*{small_reach(version='2').digest}/index.html")
    assert not broken_links(Path("_site"))
    assert [board["protocol"] for board in leaderboard() if board["status"] == "retired"] == ["gone", "small"]
    printed = hylo("bench", "leaderboard").stdout
    assert printed.count("): retired") == printed.count("): not one of this leaderboard's protocols") == 2


@pytest.mark.slow
def test_an_empty_labs_site_suggests_its_own_protocol():
    start_lab()
    build_site()
    assert "hylo bench run small --policy baseline.random" in page("index.html")
