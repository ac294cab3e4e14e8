"""The committed MuJoCo cards are what the script makes."""

import subprocess
import sys
from pathlib import Path

import pytest

from hylo.core.scorecard import Scorecard
from hylo.store.replay import load_replay, replay_hash, replay_path
from support import ROOT

pytestmark = pytest.mark.slow


def test_the_script_makes_the_committed_cards_again():
    subprocess.run([sys.executable, ROOT / "scripts" / "reference_cards.py", "--out", "."], check=True)
    made = sorted(Path("scorecards").glob("*/*.json"))
    assert {path.parent.name for path in made} == {"mujoco-reach", "mujoco-reach-realtime", "mujoco-table"}
    for path in made:
        fresh, committed = Scorecard.load(path), Scorecard.load(ROOT / path)
        assert committed.code["git_sha"] and committed.code["git_dirty"] is False
        assert (fresh.config_digest, fresh.episodes) == (committed.config_digest, committed.episodes), path
        for part in ("steps", "starts", "artifacts"):
            assert getattr(fresh.evidence, part) == getattr(committed.evidence, part), path
        assert fresh.metrics == pytest.approx(committed.metrics)
        if fresh.evidence.artifacts:
            assert replay_hash(load_replay(replay_path(path))) == fresh.evidence.chunks
            assert replay_hash(load_replay(replay_path(ROOT / path))) == committed.evidence.chunks
