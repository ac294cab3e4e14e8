"""A lab with a submitted model, a round and a report, and weights of each family, as a release wrote them."""

import json
import shutil
from pathlib import Path

import pytest

from hylo.bench import (
    BadInput,
    Scorecard,
    build_site,
    check,
    leaderboard,
    list_episodes,
    load_demonstrations,
    load_protocol,
    lock_protocols,
    play_round,
    read_episode,
    record,
    run_protocol,
    table,
    verify,
)
from hylo.catalogue.methods import read_method
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.witness import Witness
from hylo.store.motion import read_episodes
from hylo.store.report import Report
from hylo.store.samples import read_samples
from support import ROOT, small_reach
from support.doubles import RepeatedIK
from support.meta_world import small_metaworld, use_metaworld

STORED = ROOT / "tests" / "stored"
MODEL = Path("scorecards/stored/model.json")


@pytest.fixture
def lab():
    """The `starts` of the card `drifted` were overwritten before `verify` saw it."""
    shutil.copytree(STORED / "0.3-lab", ".", dirs_exist_ok=True)


def test_the_report_keeps_the_played_starts_and_its_files(lab, monkeypatch):
    report, honest = Report.load("report"), Scorecard.load("scorecards/stored/ik.json")
    monkeypatch.setattr("hylo.store.report.content_hash", None)  # `files` must be enough
    entries = {path: report.entry(path) for path in Path("scorecards").glob("*/*.json")}
    assert [entry.level for entry in entries.values()] == ["re-run"] * 6
    assert {str(path): entry.starts for path, entry in entries.items() if entry.starts} == {
        "scorecards/stored/drifted.json": honest.evidence.starts
    }
    steps = {key: json.loads(text)["steps"] for key, text in read_episodes(report.motion(MODEL)).items()}
    assert steps == Scorecard.load(MODEL).evidence.steps


def test_the_record_suite_table_and_run_open(lab):
    assert check().passed and lock_protocols() == []
    assert read_method(Path("methods/ik.yaml")).trained is False
    found, stored = table(suite="stored-suite"), json.loads(Path("table.json").read_text())
    assert found.keys() >= stored.keys()
    for part, figures in (("rows", ("method", "title", "mean", "rank")), ("pairs", ("a", "b", "difference"))):
        for new, old in zip(found[part], stored[part], strict=True):
            assert new.keys() >= old.keys() and all(new[key] == old[key] for key in figures)
    card = Scorecard.load(MODEL)
    for source in (card.run_dir, MODEL):  # its run, and its replay
        episode, _ = read_episode(source, "random#20001")
        assert episode.steps == card.evidence.steps[episode.key]


def test_a_local_round_with_a_model_opens(lab):
    played = {entry["policy"]: entry["fresh"] for entry in play_round("rounds/stored-1.yaml")["entries"]}
    assert played == {"drifted": 1.0, "ik": 1.0, "model": 0.5}


def test_the_model_gives_its_cards_episodes(lab):
    (model,), card = Path("models").iterdir(), Scorecard.load(MODEL)
    again, _ = run_protocol("stored", model, "again", "again")
    assert (again.episodes, again.evidence.steps) == (card.episodes, card.evidence.steps)


@pytest.mark.slow
def test_the_lab_is_verified_and_published(lab):
    assert "Inverse kinematics" in "".join(
        page.read_text() for page in build_site(verified="report").parent.rglob("*.html")
    )
    verified = verify(cache="cache")
    assert verified.passed and "self-reported" not in {entry.level for entry in verified.levels.values()}


def weights(family):
    return {"type": f"policy.{family}", "params": {"path": str(STORED / "0.3-weights" / f"{family}.npz")}}


@pytest.mark.parametrize("family", ["flow", "knn", "mpc", "tokens"])
def test_the_arms_weights_still_solve_it(family):
    assert run_protocol(small_reach(2), weights(family), family)[0].n_solved >= 2


@pytest.mark.slow
def test_meta_worlds_weights_and_a_model_without_a_list_of_tasks(monkeypatch):
    use_metaworld(monkeypatch)
    protocol = small_metaworld(["reach-v3", "push-v3"])  # the first two of MT10, which the model learned
    params = {"path": str(STORED / "0.3-weights/metaworld_bc.onnx"), "tasks": protocol.task_ids()}
    policies = weights("metaworld_bc"), {"type": "onnx", "params": params}, weights("metaworld_flow")
    source, model, flow = (run_protocol(protocol, policy, "stored")[0] for policy in policies)
    assert model.evidence.steps == source.evidence.steps and min(source.n_solved, flow.n_solved) >= 3


def test_stored_measures_open():
    shutil.copytree(STORED / "0.4-measures", ".", dirs_exist_ok=True)
    assert check().passed
    reasons = [episode.get("reason") for episode in list_episodes("scorecards/pads/first-pad.json")]
    assert reasons.count("stayed on a wrong pad") == 3
    protocol = load_protocol("info-keys.yaml")
    assert (protocol.digest, protocol.measures["distance"].threshold) == ("73b424049f5da717", 0.05)


@pytest.mark.slow
def test_stored_measures_still_mean_the_same(monkeypatch):
    use_metaworld(monkeypatch)
    shutil.copytree(STORED / "0.4-measures", ".", dirs_exist_ok=True)
    verified = verify(cache="cache")
    assert {entry.level for entry in verified.levels.values()} == {"replayed", "re-run"}
    assert verified.passed and not [fault for fault in verified.faults if "measures" in fault.text]


@pytest.mark.slow
def test_cards_that_were_played_under_guesses_still_verify_and_publish():
    """A new run of their protocol, their seeds or their models would be refused."""
    shutil.copytree(STORED / "0.5-lab", ".", dirs_exist_ok=True)
    with pytest.raises(BadInput, match="success_at"):
        run_protocol("carts", "baseline.random", "new")
    result = verify(cache="cache")
    models = {path: entry for path, entry in result.levels.items() if path.stem != "driver"}
    assert check().passed and result.passed and len(models) == 5
    assert {(entry.level, entry.corrected) for entry in models.values()} == {("re-run", False)}
    (board,) = build_site(verified="report").parent.glob(f"boards/carts-{load_protocol('carts').digest}")
    for name in ("board", "ranking"):
        new, old = (
            json.loads((folder / f"{name}.json").read_text()) for folder in (board, Path("downloads"))
        )
        assert new.keys() >= old.keys() and len(new["rows"]) == len(old["rows"])
        assert all(
            ours.keys() >= theirs.keys() for ours, theirs in zip(new["rows"], old["rows"], strict=True)
        )
        new, old = (
            (folder / f"{name}.csv").read_text().splitlines()[0] for folder in (board, Path("downloads"))
        )
        assert new.startswith(old)


def test_a_recording_without_samples_opens_and_grows_on_request():
    shutil.copytree(STORED / "0.5-lab", ".", dirs_exist_ok=True)
    assert set(load_demonstrations("demos", ["episode"])[0]) == {0, 1}
    with pytest.raises(BadInput, match="give --resume"):
        record("cart", "driver.py:Driver", "demos", episodes=3)
    assert record("cart", "driver.py:Driver", "demos", episodes=3, resume=True).n_kept == 3


def test_a_report_with_its_own_run_and_a_runs_samples_open():
    """One episode of the card `killed` was made an error before `verify` saw it."""
    shutil.copytree(STORED / "0.6-own-run", ".", dirs_exist_ok=True)
    rows = {row["policy"]: row for board in leaderboard(verified="report") for row in board["rows"]}
    assert [rows["killed"][key] for key in ("success_mean", "card_mean", "n_differing")] == [1, 0.75, 1]
    samples = read_samples(Path(Scorecard.load("scorecards/stored/own.json").run_dir, "samples"))
    for gain, same in ((0.3, True), (0.2, False)):
        assert len(samples) == 3 and Witness(LoadedPolicy(RepeatedIK(gain))).gives(samples) == same
