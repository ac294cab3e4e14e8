"""A Stable-Baselines3 agent scores as in its own library, or is refused."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from hylo.bench import BadInput, Scorecard, run_protocol, table
from support import ROOT, RUNTIMES, SUPPORT, git, hylo, require
from support.torch_python import torch_shell

PROFILE = RUNTIMES / "gym-mujoco" / "profile.yaml"
REFUSED = {
    "no statistics": "trained behind VecNormalize",
    "no statistics, off-policy": "trained behind VecNormalize",
    "loaded without statistics": "lacks those statistics",
    "another's statistics": "maybe not its own",
    "statistics of another shape": "have the shape (4,), but the agent takes (3,)",
    "cut statistics": "cut.pkl: it is cut short",
    "cut": "cut.zip: it is cut short",
    "no agent": "other.zip: it is cut short, or is no agent",
    "another task": "takes observation in the shape (3,)",
    "a task of the same shapes": "named after Hopper",
    "other bounds": "has 1 action(s) from -2 to 2",
    "other bounds, exported": "the agent has 1 action(s) from -1 to 1",
    "a plain wrapper": "behind Wrapper",
    "an earlier run's statistics, SAC": "maybe not its own",
    "an earlier run's statistics, A2C": "maybe not its own",
    "a shorter run's statistics": "maybe not its own",
    "discrete": "only a Box",
    "a frame stack": "behind VecFrameStack",
    "a wrapper": "behind NormalizeObservation",
    "no statistics in the Zoo": "vecnormalize.pkl: the agent's VecNormalize statistics are not there",
    "a wrapper in the Zoo": "ActionSmoothingWrapper",
    "a class that is gone": "Softsign",
}


def test_without_the_library_the_message_says_what_to_install():
    with pytest.raises(BadInput, match="pip install stable-baselines3"):
        run_protocol("mujoco-reach", "agent.zip", "p")


@pytest.mark.slow
def test_agents_from_their_training_to_a_verified_card(tmp_path, monkeypatch):
    require(PROFILE.exists(), "the runtime gym-mujoco")
    monkeypatch.setenv("HYLO_PROFILE", str(PROFILE))
    shell = torch_shell(tmp_path / "venv")
    shutil.copy(SUPPORT / "sb3_cases.py", ".")
    found = json.loads(shell("python sb3_cases.py").stdout)
    assert len(found["agreements"]) == 16
    for name, (own, *ours) in found["agreements"].items():
        assert ours == pytest.approx([own] * len(ours), abs=1e-3), name
    assert abs(found["bare"] - found["agreements"]["ppo"][0]) > 0.1  # so the statistics do matter
    for name, said in REFUSED.items():
        assert said in str(found["refusals"][name]), name
    assert found["trainings"][0] == found["trainings"][1]

    git("init", "-q", cwd=".")
    git("commit", "-q", "--allow-empty", "-m", "Start", cwd=".")
    shell("hylo bench run hopper --policy hop/agent.zip --name hop")
    card = Scorecard.load("scorecards/hopper/hop.json")
    files = {hashlib.sha256(path.read_bytes()).hexdigest() for path in Path("hop").iterdir()}
    assert set(card.evidence.artifacts.values()) == files and len(files) == 2
    assert {"stable-baselines3", "torch", "gymnasium", "mujoco"} <= card.code["packages"].keys()
    assert "vecnormalize.pkl" in hylo("bench", "submit", "scorecards/hopper/hop.json").stderr
    assert git("ls-files", cwd=".").split() == [
        f"scorecards/hopper/hop.{end}" for end in ("json", "replay.npz")
    ]
    # This interpreter has no library that could open the agent.
    hylo("bench", "check")
    assert "replayed" in hylo("bench", "verify", "--out", "report").stdout
    (motion,) = Path("report", "motion").rglob("*.json")
    assert '"poses"' in motion.read_text()


@pytest.mark.slow
def test_the_readme_has_hoppers_committed_figures():
    cards = [ROOT / "scorecards" / "hopper", *ROOT.glob("scorecards/hopper+*")]
    rows, readme = (
        table(cards, suite="hopper+limits")["rows"],
        (ROOT / "README.md").read_text().replace("*", ""),
    )
    assert len(rows) == 6
    for row in rows:
        delayed = Scorecard.load(ROOT / "scorecards" / "hopper+delay=1" / f"{row['method']}.json")
        figures = [f"{mean:,.0f}" for mean in (row["clean"], delayed.metrics["score_mean"])]
        for limit in (row["limits"][axis] for axis in ("friction", "mass")):
            figures.append(f"{limit['breaking_point']:.2f}" if limit["breaking_point"] else limit["shown"])
        assert f"| {row['title'].split()[0]} | {' | '.join(figures)} |" in readme
