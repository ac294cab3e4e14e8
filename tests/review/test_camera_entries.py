"""The committed entries of the camera board: their table, and their models through `verify` and a round."""

import json
import re
import shutil
from pathlib import Path

import pytest

from hylo.bench import Scorecard, draw_round, play_round, seal_round, table, verify
from hylo.runtimes import sandbox
from hylo.store.models import model_path
from hylo.store.provenance import machine
from hylo.store.report import Report
from support import ROOT, hylo, require
from support.labs import claiming_model, commit, errors, renamed, scored, start_lab
from support.meta_world import small_camera_board, use_metaworld

pytestmark = pytest.mark.slow

BOARD = "metaworld-10-camera"
CARDS = ROOT / "scorecards" / BOARD


@pytest.fixture
def _runtime(tmp_path_factory, monkeypatch):
    use_metaworld(monkeypatch)
    require(sandbox.why_no_sandbox() is None, "bubblewrap")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def model_of(name):
    return model_path(Scorecard.load(path := CARDS / f"{name}.json"), path)


def entered(name, model):
    return claiming_model(scored(shutil.copy(model_of(model), "m.onnx"), name, "small-camera"), "m.onnx")


def test_the_stress_table_has_two_methods_that_see_over_three_seeds():
    printed = hylo("bench", "table", ROOT / "scorecards", "--suite", f"{BOARD}+stress", "--format", "json")
    rows = {row["method"]: row for row in json.loads(printed.stdout)["rows"]}
    assert [rows[f"camera-{method}"]["n_seeds"] for method in ("cnn", "cnn-augmented")] == [3, 3]
    manual = (ROOT / "docs" / "metaworld.md").read_text()
    for row in (rows["camera-cnn"], rows["camera-cnn-augmented"]):
        assert "{:.1f} ({:.1f}–{:.1f})".format(*(100 * x for x in (row["mean"], *row["mean_ci95"]))) in manual
    limits = table(ROOT / "scorecards", suite=f"{BOARD}+limits", format="markdown")
    shown = re.findall(r"\| (0\.\d+ \(0\.\d+ to 0\.\d+\))", limits)
    assert len(shown) == 4 and all(one in manual for one in shown) and "only" not in limits
    for path in ROOT.glob(f"scorecards/{BOARD}*/*.json"):
        card = Scorecard.load(path)
        assert card.code["git_dirty"] is False and model_path(card, path).stat().st_size < 2e6
        if card.protocol == BOARD:
            assert (card.metrics["success_mean"] >= 0.75) == card.policy.startswith("cnn")


@pytest.mark.usefixtures("_runtime")
def test_a_committed_stress_card_is_rerun_on_any_processor():
    start_lab()
    card = Path("scorecards", f"{BOARD}+light", "cnn-augmented-seed0.json")
    for file in (card, model_of(card.stem).relative_to(ROOT)):
        file.parent.mkdir()
        shutil.copy(ROOT / file, file)
    result = verify()
    [entry] = result.levels.values()
    assert (entry.level, result.faults) == ("re-run", [])
    if Scorecard.load(card).code["processor"] == machine()["processor"]:
        assert not entry.corrected


@pytest.mark.usefixtures("_runtime")
def test_a_card_from_another_renderer_is_shown_as_its_model_plays_here(monkeypatch):
    start_lab(small_camera_board(["button-press-topdown-v3"], 3))
    here = entered("here", "cnn-augmented-seed0")
    with monkeypatch.context() as other:
        other.setenv("GALLIUM_DRIVER", "softpipe")
        elsewhere = entered("elsewhere", "cnn-augmented-seed0")
    result = verify(out="report")
    assert ([entry.level for entry in result.levels.values()], errors(result)) == (["re-run"] * 2, [])
    counted = Scorecard.load(Report.load("report").counted(elsewhere))
    assert counted.evidence.steps == Scorecard.load(here).evidence.steps and counted.n_solved == 3


@pytest.mark.usefixtures("_runtime")
def test_a_card_that_names_a_worse_model_than_played_it_fails():
    start_lab(small_camera_board(["pick-place-v3"], 20))
    honest = entered("honest", "cnn-seed0")
    forged = claiming_model(renamed(honest, "forged"), model_of("no-camera-seed0"))
    result = verify(forged)
    assert [entry.status for entry in result.levels.values()] == ["failed"]
    assert "but its model solves" in errors(result)[0]


@pytest.mark.usefixtures("_runtime")
def test_a_fresh_round_plays_a_model_that_sees_on_new_goals():
    start_lab(small_camera_board(["door-open-v3"], 3))
    public = Scorecard.load(entered("cnn", "cnn-seed0"))
    commit()
    draw_round(path := seal_round("small-camera", local=True))
    assert [entry["dropped"] for entry in play_round(path)["entries"]] == [False]
    fresh = Scorecard.load("scorecards/small-camera-round-1/cnn.json")
    assert fresh.n_solved > 0 and fresh.evidence.starts != public.evidence.starts
    assert [entry.level for entry in verify("scorecards/small-camera-round-1").levels.values()] == ["re-run"]
