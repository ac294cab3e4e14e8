"""The examples, run by the commands that their own first lines give."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from hylo.core.scorecard import Scorecard
from support import ROOT, hylo

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("example", "protocol", "episodes"),
    [("my_policy.py", "mujoco-reach", 100), ("my_protocol.yaml", "gentle-reach", 40)],
)
def test_example(example, protocol, episodes):
    shutil.copytree(ROOT / "examples", "examples")
    command = re.search(r"hylo (bench run .*)", Path("examples", example).read_text())[1]
    card = Scorecard.load(json.loads(hylo(*shlex.split(command)).stdout)["scorecard"])
    assert (card.protocol, card.metrics["n_scored"]) == (protocol, episodes)
    assert card.metrics["success_mean"] > 0.8
    assert bool(card.evidence.interventions) == (protocol == "gentle-reach")
    assert list(card.evidence.artifacts) == ["my_policy.py"]
