"""Motion, from a simulator's stage through `verify`'s cache and report to the site's files."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import BadInput, Scorecard, build_site, verify
from hylo.envs import solids
from hylo.review.verify.cache import Cache
from hylo.site.playback import publish_motion
from hylo.store import motion, scenery
from hylo.store.report import Report
from support import ROOT
from support.labs import scored
from support.stages import start_tumbling, steady, unpacked


def payload(path):
    return json.loads(json.loads(path.read_text().partition("JSON.parse(")[2].rstrip(")\n")))


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@given(st.lists(st.integers(-(2**31), 2**31 - 1), max_size=30))
def test_packed_numbers_come_back(numbers):
    assert unpacked(scenery.packed(np.array(numbers))).tolist() == numbers


def test_a_fine_mesh_is_coarsened_and_keeps_its_shape():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 130)] * 2)
    made = scenery.Scenery()
    made.arrays = dict(zip("vf", solids.terrain(x * y, 1, 1), strict=True))
    part = {"vertices": "v", "faces": "f", "uv": None, "texture": None}
    [mesh] = scenery.named(made.pieces[made.stage({"parts": [part]})])
    mesh = json.loads(made.pieces[mesh])
    vertices = unpacked(mesh["vertices"]).reshape(3, -1).T * mesh["unit"] + mesh["low"]
    a, b, c = vertices[unpacked(mesh["faces"]).reshape(-1, 3).T]
    assert scenery.MAX_FACES / 3 < len(a) <= scenery.MAX_FACES < len(made.arrays["f"])
    assert vertices[:, 2] == pytest.approx(vertices[:, 0] * vertices[:, 1], abs=2e-3)
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == pytest.approx(4, rel=0.04)


def test_a_cards_limit_keeps_the_first_seeds_of_every_task(monkeypatch):
    monkeypatch.setattr(motion, "MAX_BYTES", 50)
    episodes = {f"{task}#{seed}": "x" * 10 for task in "abc" for seed in range(4)}
    assert list(motion.within_limit(episodes)) == ["a#0", "a#1", "b#0", "b#1", "c#0"]


class Listed(SimpleNamespace):
    __hash__ = object.__hash__


def board(name, outcomes, size=1000):
    """A listing whose cards have these outcomes on two tasks, and `size` bytes of motion for each episode."""
    keys = [f"{task}#{seed}" for task in "ab" for seed in range(len(outcomes[0]) // 2)]
    Path("out/cards", name).mkdir(parents=True, exist_ok=True)
    entries = []
    for number, marks in enumerate(outcomes):
        file = Path(f"{name}{number}.json")
        file.write_text(motion.motion_file({key: json.dumps({"poses": key.ljust(size)}) for key in keys}))
        card = SimpleNamespace(episodes=dict(zip(keys, map(int, marks), strict=True)))
        entries.append(
            SimpleNamespace(
                slug=f"c{number}", motion=file, card=card, row=SimpleNamespace(path=file), clean=None
            )
        )
    return Listed(slug=name, keys=keys, entries=entries, base=None)


def test_a_full_site_plays_the_same_telling_episodes_for_every_card():
    large = board("large", ["11111111111111111011", "00010000000000000100"])
    small = board("small", ["10"])
    published = publish_motion(Path("out"), [large, small], room := 15_500)
    assert room - 2200 < sum(map(len, files("out").values())) <= room
    assert published[Path("small0.json")] == {"runs": [[0, 1]], "files": [0]}
    for number in (0, 1):
        kept = payload(Path(f"out/cards/large/c{number}.motion.js"))["episodes"]
        assert list(kept) == ["a#0", "a#1", "a#2", "b#0", "b#1", "b#7"]  # b#7 is the leader's one failure
        row = published[Path(f"large{number}.json")]
        assert (row["runs"], row["chosen"]) == ([[0, 2], [10, 11], [17, 17]], 6)
    shutil.rmtree("out")
    assert publish_motion(Path("out"), [large], 0)[Path("large0.json")]["runs"] == [] and not files("out")


def test_a_large_card_is_split_into_small_files():
    [row] = publish_motion(Path("out"), [board("large", ["101010"], size=80_000)]).values()
    parts = [payload(Path(f"out/cards/large/c0.motion{end}.js"))["episodes"] for end in ("", "-1", "-2")]
    assert row["files"] == [0, 2, 4] and list(map(list, parts)) == [
        ["a#0", "a#1"],
        ["a#2", "b#0"],
        ["b#1", "b#2"],
    ]


def test_a_stored_report_in_3d_opens_however_it_was_saved():
    shutil.copytree(ROOT / "tests/stored/0.3-stage", ".", dirs_exist_ok=True)
    [path] = Path("scorecards").glob("*/*.json")
    card, file = Scorecard.load(path), Report.load("report").motion(path)
    entry = SimpleNamespace(slug="c", motion=file, card=card, row=SimpleNamespace(path=path), clean=None)
    listing = Listed(slug="b", keys=list(card.episodes), entries=[entry], base=None)
    Path("out/cards/b").mkdir(parents=True)
    publish_motion(Path("out"), [listing])
    clean, episodes = files("out"), payload(Path("out/cards/b/c.motion.js"))["episodes"]
    assert {key: episode["steps"] for key, episode in episodes.items()} == card.evidence.steps
    stage = payload(Path("out/scenes", episodes["near#0"]["stage"] + ".js"))
    assert [len(unpacked(payload(Path(f"out/scenes/{p['mesh']}.js"))["faces"])) for p in stage["parts"]][
        1
    ] == 36

    text = file.read_text()
    file.write_text("\ufeff" + json.dumps(json.loads(text), indent=2), newline="\r\n")
    publish_motion(Path("out"), [listing])
    assert files("out") == clean
    file.write_text(text[:-40])
    with pytest.raises(BadInput, match=r"this motion file is damaged .* writes it afresh"):
        publish_motion(Path("out"), [listing])
    file.write_text(text)
    next(Path("report/scenery").iterdir()).unlink()
    with pytest.raises(BadInput, match="the report lacks this file"):
        publish_motion(Path("out"), [listing])


@pytest.mark.slow
def test_a_stored_report_with_goals_and_images_is_published_whole():
    shutil.copytree(ROOT / "tests/stored/0.4-images", ".", dirs_exist_ok=True)
    site = build_site(verified="report").parent
    episodes = payload(next(site.glob("cards/slide-noise-*/fussy.motion.js")))["episodes"]
    assert len(episodes) == 12 and unpacked(episodes["lab/left#0"]["gauge"]["values"])[-1] == 1200
    for episode in episodes.values():
        assert "webp" in payload(site / f"scenes/{episode['images']['strip']}.js")
        assert payload(site / f"scenes/{episode['stage']}.js")["goal"]["reach"] == [0.1] * 3
    assert len(list(site.glob("scenes/*.webp"))) == 2


def test_a_boards_variants_share_one_boards_room_and_first_show_what_the_disturbance_broke():
    base = board("base", ["1" * 20])
    base.levels = []
    base.variants = [board(name, ["1" * 19 + "0"]) for name in ("one", "two")]
    for variant in base.variants:
        variant.base, variant.entries[0].clean = base, base.entries[0]
    published = publish_motion(Path("out"), [base, *base.variants], 9000)
    assert published[Path("base0.json")]["chosen"] == 3
    assert published[Path("one0.json")]["runs"] == [[0, 0], [19, 19]]

    published = publish_motion(Path("out"), [base, *base.variants], 9000, {base.variants[0]: ["a#7"]})
    assert published[Path("one0.json")]["runs"] == [[7, 7], [19, 19]]
    published = publish_motion(Path("out"), [base, *base.variants], 4000)  # no variant's share holds one
    assert published[Path("one0.json")]["runs"] == published[Path("two0.json")]["runs"] == [[19, 19]]


@pytest.mark.slow
def test_a_runtimes_stage_outlives_the_runtime_in_the_cache():
    start_tumbling(remote=True)
    card = scored(steady(0.15), "some", "tumble").resolve()
    verify(out="first", cache="cache")
    assert len(files("first/scenery")) == 7  # six meshes, and one stage for all episodes
    assert list(motion.read_episodes(Report.load("first").motion(card))) == list(
        Scorecard.load(card).episodes
    )

    next(Path("cache/trusted/scenery").iterdir()).write_text("{}")
    verify(out="healed", cache="cache")
    assert files("healed") == files("first")

    Path("profile.yaml").unlink()
    assert verify(cache="empty").levels[card].level == "self-reported"
    verify(out="elsewhere", cache="cache")
    assert files("elsewhere") == files("first")

    Cache(Path("cache"), proposed=False).prune()
    assert len(files("cache/trusted/scenery")) == 7
    verify(out="first", cache="empty")
    assert not files("first/scenery")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("raises", "ZeroDivisionError"),
        ("poses", "poses must be (bodies, 7)"),
        ("faces", "faces that name rows"),
    ],
)
def test_a_broken_stage_costs_only_the_pictures(fault, said, monkeypatch, capfd):
    monkeypatch.setenv("STAGE", fault)
    start_tumbling()
    card = scored(steady(0.15), "some", "tumble").resolve()
    assert said not in capfd.readouterr().err  # a run never asks for the stage
    assert verify(out="report", cache="cache").levels[card].level == "replayed"
    warned = capfd.readouterr().err
    assert Report.load("report").motion(card) is None
    assert said in warned and warned.count("The site cannot play") == 1
