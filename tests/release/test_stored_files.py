"""What any release stored still opens. Its files in `stored/` are never edited."""

import json
import shutil
from collections import Counter
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import (
    BadInput,
    build_site,
    check,
    load_protocol,
    merge_runs,
    read_episode,
    run_protocol,
    run_shard,
    show_profile,
    verify,
)
from hylo.core.build import build_id
from hylo.core.scorecard import Scorecard
from hylo.results.importers.cards import import_faults
from hylo.store.motion import motion_file, read_episodes
from support import ROOT, hylo
from support.labs import edit, put

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def release(tmp_path):
    """A lab's folder as the first release left it."""
    shutil.copytree(STORED / "0.1", tmp_path, dirs_exist_ok=True)
    return Scorecard.load("scorecards/stored/noise.json")


def test_a_stored_card_checks_and_its_replay_verifies(release):
    assert load_protocol("protocols/stored.yaml").digest == release.protocol_digest
    assert check().passed
    verified = verify(cache="cache")
    levels = {path.stem: entry.level for path, entry in verified.levels.items()}
    assert verified.passed and levels == {"noise": "re-run", "own": "replayed", "other": "self-reported"}
    (imported,) = Path("scorecards").glob("imported-*/other.json")
    assert import_faults(Scorecard.load(imported)) == []


def test_the_same_run_gives_the_stored_noise_and_hashes(release):
    card, _ = run_protocol("protocols/stored.yaml", release.agent, "noise", "again")
    evidence = {name: card.code["evidence"][name] for name in release.code["evidence"]}
    assert (card.config_digest, evidence) == (release.config_digest, release.code["evidence"])
    assert card.code["evidence"].keys() - evidence.keys() == {"measures", "measure_info", "endings"}


def test_stored_runs_are_read_and_merged(release):
    record, arrays = read_episode(release.run_dir, "random#20000")
    assert len(arrays["state.qpos"]) == record.steps + 1 == release.evidence.steps[record.key] + 1
    merged, _ = merge_runs(Path("shards").iterdir(), "merged")
    assert merged.code["evidence"] == release.code["evidence"]


def test_a_stored_report_and_settings_build_the_site(release):
    assert "Stored board" in build_site(verified="report").read_text()
    boards = [path.read_text() for path in Path("_site").rglob("*.csv")]
    assert any("replayed" in board and "re-run" in board for board in boards)


def test_a_stored_profile_spec_and_weights_open(release, monkeypatch):
    monkeypatch.setenv("HYLO_PROFILE", "profile.yaml")
    assert "MUJOCO_GL: osmesa" in show_profile()
    done = hylo("bench", "run", "protocols/stored.yaml", "--policy", "policy.yaml", "--name", "bc")
    card = Scorecard.load(json.loads(done.stdout)["scorecard"])
    assert card.metrics["n_scored"] == 2 and card.evidence.artifacts


def test_a_first_releases_motion_becomes_shapes(release):
    for file in Path("report/motion").iterdir():
        old, new = json.loads(file.read_text()), json.loads(motion_file(read_episodes(file)))
        assert list(new["episodes"]) == list(old["episodes"]) == list(release.episodes)
        for before, after in zip(old["episodes"].values(), new["episodes"].values(), strict=True):
            (target,), (disc, links, _) = before["targets"], after["shapes"]
            assert (disc["points"], disc["radius"], disc["goal"]) == (
                [[target["pos"]]],
                target["radius"],
                True,
            )
            assert (after["steps"], after["hz"]) == (len(before["qpos"]) - 1, old["hz"])
            assert (after["held"], after["intervened"]) == (before["held"], before["intervened"])
            angles = np.cumsum(before["qpos"][-1])
            tip = [0.3, 0.25] @ np.column_stack([np.cos(angles), np.sin(angles)])
            assert links["points"][2][-1] == pytest.approx(tip, abs=1e-3)


@pytest.mark.parametrize("stored", ["0.1-own-code", "0.2-own-code"])
def test_a_stored_shard_of_a_labs_own_code_is_resumed_and_merged(stored, tmp_path):
    shutil.copytree(STORED / stored, tmp_path, dirs_exist_ok=True)
    (manifest,) = Path("runs").glob("*/manifest.json")
    edit(manifest, put("code", "packages", "numpy", version("numpy")))  # which is not what is tested
    run = partial(run_shard, "line.yaml", "walker.py:Walker", "walker", resume=True)
    shards = [run(shard=(index, 2)) for index in (1, 2)]
    merged, _ = merge_runs(shards)
    assert shards[0] == manifest.parent and list(merged.episodes.values()) == [1.0, 1.0]
    assert merged.code["build"] == f"{build_id()} + unrecorded"
    Path("walker.py").write_text(Path("walker.py").read_text() + "# edited")
    with pytest.raises(BadInput, match=r"the policy's source \(walker.py.* changed"):
        run(shard=(1, 2))


def test_stored_faults_have_their_kinds(tmp_path):
    """The first shard has only the text of its errors, and the second has their kinds too."""
    shutil.copytree(STORED / "0.6-faults", tmp_path, dirs_exist_ok=True)
    merged, _ = merge_runs(Path("runs").iterdir())
    kinds = [read_episode(merged.run_dir, key)[0].fault for key in merged.episodes]
    assert kinds[:6] == ["killed", "died", "watchdog", "watchdog", "watchdog", "died"]
    assert kinds[6:] == ["died", "died", "watchdog", "killed", None, "killed"]
    assert Counter(merged.evidence.endings.values()) == {
        "ended when the policy's process died": 7,
        "ended when the watchdog fired": 4,
    }


def test_a_stored_shown_protocol_and_motion_open(tmp_path):
    shutil.copytree(STORED / "0.2", tmp_path, dirs_exist_ok=True)
    (card,) = map(Scorecard.load, Path("scorecards").glob("*/*.json"))
    assert load_protocol("shown.yaml").digest == card.protocol_digest and card.code["sources"] == {}
    build_site(verified="report")
    (script,) = Path("_site").rglob("*.motion.js")
    motion = json.loads(json.loads(script.read_text().partition("JSON.parse(")[2].rstrip(")\n")))
    assert {key: episode["steps"] for key, episode in motion["episodes"].items()} == card.evidence.steps
