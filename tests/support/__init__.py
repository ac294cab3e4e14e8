"""What the tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hylo.bench import Protocol, load_protocol
from hylo.core.scorecard import Scorecard
from hylo.store.cards import summarise

ROOT = Path(__file__).parents[2]
SUPPORT = Path(__file__).parent
DOUBLES = SUPPORT / "doubles.py"
EXPECTED = json.loads((SUPPORT / "expected.json").read_text())
SHIPPED = ROOT / "runner" / "hylo" / "policies" / "learned" / "shipped"
HYLO = str(Path(sys.executable).with_name("hylo"))
RUNTIMES = Path(os.environ.get("HYLO_TEST_RUNTIMES", Path.home() / ".cache" / "hylo-bench" / "test-runtimes"))


def require(present, what):
    """Skip where something optional is not installed, but fail under CI, which installs everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{what} is not installed; .ci/run installs it"
        )


def hylo(*args, cwd=None, status=0, env=None, timeout=300):
    """Run the real command and check its exit status (None: any)."""
    done = subprocess.run(
        [HYLO, *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def git(*args, cwd):
    return subprocess.run(["git", *args], cwd=cwd, check=True, capture_output=True, text=True).stdout.strip()


def ik(kp):
    return {"type": "baseline.planar_ik", "params": {"kp": kp}}


def double(name, **params):
    """The spec of a class in doubles.py."""
    return {"type": f"{DOUBLES}:{name}", "params": params}


def changed(protocol, **fields):
    """A protocol with some top-level fields replaced."""
    return Protocol.model_validate(load_protocol(protocol).model_dump() | fields)


def small_reach(seeds=3, **fields):
    benchmark = {"type": "mujoco/reach-v0", "split": "heldout", "params": {"heldout": seeds}}
    return changed("mujoco-reach", **{"name": "small", "benchmark": benchmark} | fields)


def point(steps=6, seeds=1, env=None, **fields):
    benchmark = double("PointBenchmark", steps=steps, seeds=seeds)
    return Protocol(
        name="point", version="1", benchmark=benchmark, env=double("Point", **env or {}), **fields
    )


def write_protocol(path, protocol):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(protocol.model_dump()))
    return path


def made_up_card(policy, outcomes, *, evidence=None, **fields):
    """A card on a made-up board. `outcomes` is like "110-": solved, unsolved and unscored episodes."""
    episodes = {f"task#{seed}": {"1": 1.0, "0": 0.0, "-": None}[mark] for seed, mark in enumerate(outcomes)}
    return Scorecard.model_validate(
        {
            "schema_version": "hylo.scorecard/v0.1",
            "protocol": "made-up",
            "protocol_version": "1",
            "protocol_digest": "0123456789abcdef",
            "policy": policy,
            "agent": {"type": "made-up", "params": {}},
            "episodes": episodes,
            "code": {"evidence": evidence} if evidence else {},
            **summarise(episodes),
        }
        | fields
    )


def measured(card):
    """All that a card measured: equal for two runs that gave the same result."""
    return card.model_dump(include={"episodes", "metrics", "per_task", "config_digest"}), card.code[
        "evidence"
    ]


def assert_matches(card, case):
    expected = EXPECTED["runs"][case]
    assert card.protocol_digest == expected["digest"]
    assert "".join(str(int(outcome)) for outcome in card.episodes.values()) == expected["solved"]
    assert " ".join(map(str, card.evidence.steps.values())) == expected["steps"]
    assert card.metrics == pytest.approx(expected["metrics"])


def validation(seeds, protocol="mujoco-reach", **fields):
    benchmark = {"type": "mujoco/reach-v0", "split": "validation", "params": {"validation": seeds}}
    return changed(protocol, name="validation", benchmark=benchmark, **fields)
