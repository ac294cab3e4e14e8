import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hylo.bench import attach_replay, run_protocol
from hylo.core.errors import BadInput
from hylo.store import replay as replays
from hylo.store.replay import Chunks, load_replay, replay_hash, save_replay
from hylo.store.report import Report, Trust, content_hash, write_report
from support import ROOT, double, ik, made_up_card, small_reach

SMALL = {"a#0": Chunks(np.array([2, 1]), np.arange(6.0).reshape(3, 2) / 7)}


def test_a_replay_holds_what_its_card_hashed():
    card, path = run_protocol(small_reach(), double("Faulty"), "v1.5", "out")
    written = attach_replay(path)
    assert written == Path("out/scorecards/small/v1.5.replay.npz")
    assert replay_hash(load_replay(written)) == card.evidence.chunks
    assert list(load_replay(written)) == list(card.episodes)
    first = written.read_bytes()
    assert attach_replay(path, Path("out", card.run_dir)).read_bytes() == first


def test_another_run_or_none_gives_no_replay():
    _, path = run_protocol(small_reach(), ik(0.5), "one")
    other, _ = run_protocol(small_reach(), ik(0.1), "two")
    with pytest.raises(BadInput, match="not those of"):
        attach_replay(path, other.run_dir)
    Path("runs").rename("moved")
    with pytest.raises(BadInput, match="is not here"):
        attach_replay(path)
    assert not list(path.parent.glob("*.npz"))


@given(st.lists(st.lists(st.integers(1, 4), max_size=3), min_size=1, max_size=3), st.data())
def test_any_chunks_survive_bit_for_bit(tmp_path_factory, episodes, data):
    numbers = st.floats(width=data.draw(st.sampled_from([32, 64])))
    replay = {
        f"tâche#{seed}": Chunks(np.array(n, int), data.draw(arrays(float, (sum(n), 2), elements=numbers)))
        for seed, n in enumerate(episodes)
    }
    path = tmp_path_factory.getbasetemp() / "any.replay.npz"
    save_replay(path, replay)
    assert replay_hash(load_replay(path)) == replay_hash(replay)


@given(st.data())
def test_a_damaged_replay_is_refused_or_unchanged(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.replay.npz"
    save_replay(path, SMALL)
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([None, 0, 300]))])
    try:
        assert replay_hash(load_replay(path)) == replay_hash(SMALL)
    except BadInput as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"keys": np.array([{"pickled": 1}])}, "no readable replay"),
        ({"schema_version": np.array("hylo.replay/v9")}, "schema_version"),
        ({"lengths": np.array([4, -1])}, "do not add up"),
        ({"calls": np.array([3])}, "do not add up"),
        ({"actions": np.zeros(6)}, "wrong type or shape"),
        ({"more": np.zeros(1)}, "exactly the arrays"),
        ({"actions": np.zeros((10**5, 2))}, "unpacks to"),
        ({"actions": np.zeros((1, 4 * 10**5), np.float16)}, "400,000 numbers"),
    ],
)
def test_a_malformed_replay_is_refused(change, message, monkeypatch):
    monkeypatch.setattr(replays, "MAX_UNPACKED_BYTES", 10**6)
    path = Path("x.replay.npz")
    save_replay(path, SMALL)
    np.savez_compressed(path, **dict(np.load(path)) | change)
    with pytest.raises(BadInput, match=message):
        load_replay(path)


def test_a_header_that_claims_a_huge_array_is_refused():
    save_replay(Path("good.npz"), SMALL)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**14, 2)}
    )
    with zipfile.ZipFile("good.npz") as good, zipfile.ZipFile("bad.npz", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, header.getvalue() if name == "actions.npy" else good.read(name))
    with pytest.raises(BadInput, match="no readable replay"):
        load_replay(Path("bad.npz"))


def test_a_report_lends_a_level_only_to_the_content_that_earned_it():
    card = made_up_card("mine", "110")
    card.save("card.json")
    Path("motion.json").write_text("{}")
    key = content_hash("card.json")
    write_report(Path("out"), {key: Trust(level="replayed", reason="why")}, {key: Path("motion.json")})
    text = json.dumps(dict(reversed(card.model_dump().items())), indent=1).replace("\n", "\r\n")
    Path("respelled.json").write_text(text, encoding="utf-8-sig")
    made_up_card("mine", "111").save("edited.json")

    report = Report.load("out")
    assert (
        report.entry("respelled.json") == report.entry("card.json") == Trust(level="replayed", reason="why")
    )
    assert report.motion("card.json").read_text() == "{}"
    assert (report.entry("edited.json").level, report.motion("edited.json")) == ("self-reported", None)
    assert Report().entry("card.json").level == "self-reported"
    with pytest.raises(BadInput, match="verify --out"):
        Report.load(".")


def test_tasks_may_differ_in_their_action_dimensions():
    replay = {"a#0": Chunks(np.array([2]), np.ones((2, 3))), "b#0": Chunks(np.array([1]), np.array([[0.1]]))}
    save_replay(Path("mixed.replay.npz"), replay)
    for file in (Path("mixed.replay.npz"), ROOT / "tests/stored/0.3-mixed-replay/mixed.replay.npz"):
        assert replay_hash(load_replay(file)) == replay_hash(replay)
