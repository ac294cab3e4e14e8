"""What counts as built in, and which source files a card names."""

import hashlib
import json
from pathlib import Path

import pytest

from hylo.bench import Scorecard, run_protocol
from hylo.core.former import FORMER_REFERENCES
from hylo.core.plugins import find_plugin
from hylo.core.sources import source_hashes
from support import DOUBLES, hylo, ik, small_reach, write_protocol
from support.packages import Installation, write_wheel

STILL = "class Still:\n    def act(self, obs):\n        return [0, 0]\n"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """With a package that joins our namespace, tries to take a built-in name, and is partly broken."""
    folder = tmp_path_factory.mktemp("machine")
    files = {
        "hylo/contrib/__init__.py": "",
        "hylo/contrib/still.py": STILL,
        "hylo/contrib/world.py": DOUBLES.read_text(),
        "hylo/contrib/traits.py": "open('sprung', 'w')",
        "hylo/contrib/protocols/bad.yaml": "name: [",
    }
    points = """
[hylo.policies]
contrib.still = hylo.contrib.still:Still
baseline.planar_ik = hylo.contrib.still:Still
[hylo.traits]
contrib.still = hylo.contrib.traits:TRAITS
baseline.planar_ik = hylo.contrib.traits:TRAITS
[hylo.protocols]
contrib = hylo.contrib.protocols
gone = no_such_package.protocols
[hylo.recipes]
contrib = hylo.contrib.still:Still
"""
    installation = Installation(folder / "venv")
    installation.install(write_wheel(folder, "hylo-contrib", "0.7", files, points))
    return installation


def card_of(machine, protocol, policy):
    file = write_protocol(Path("protocol.yaml"), protocol)
    done = machine.bench("run", file, "--policy", json.dumps(policy), "--name", "p")
    return Scorecard.load(json.loads(done.stdout)["scorecard"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    [
        {"type": "hylo.contrib.still:Still"},
        {"type": "policy", "params": {"policy": "contrib.still"}},
        {"type": "remote", "params": {"ref": "contrib.still"}},
    ],
)
def test_a_strangers_module_in_our_namespace_is_hashed_and_versioned(machine, policy):
    card = card_of(machine, small_reach(1), policy)
    assert card.evidence.artifacts["still.py"] == hashlib.sha256(STILL.encode()).hexdigest()
    assert card.code["packages"]["hylo-contrib"] == "0.7"


@pytest.mark.slow
def test_so_is_a_simulator_that_has_no_entry_point(machine):
    parts = {"benchmark": "PointBenchmark", "env": "Point"}
    protocol = small_reach(**{part: {"type": f"hylo.contrib.world:{name}"} for part, name in parts.items()})
    code = card_of(machine, protocol, {"type": "baseline.random"}).code
    assert "world.py" in code["sources"]["environment"] and code["packages"]["hylo-contrib"] == "0.7"


@pytest.mark.slow
def test_a_package_cannot_pass_for_built_in(machine):
    assert card_of(machine, small_reach(1), ik(0.3)).metrics["success_mean"] == 1
    machine.bench("run", "mujoco-reach", "--policy", "contrib.still", "--name", "still")
    verdict = machine.bench("verify", "scorecards/mujoco-reach", "--cache", "cache").stdout
    assert verdict.startswith("self-reported") and "neither built in" in verdict
    assert not Path("sprung").exists()


@pytest.mark.slow
def test_a_broken_package_is_named_and_stops_nothing_else(machine):
    done = machine.bench("list")
    assert done.stdout == hylo("bench", "list").stdout
    assert "bad.yaml: not valid YAML" in done.stderr and "no_such_package.protocols" in done.stderr
    assert "must be a subclass of Recipe" in machine.bench("setup", "contrib", status=2).stderr
    assert (
        "unknown simulator 'liber'; did you mean 'libero'" in hylo("bench", "setup", "liber", status=2).stderr
    )


def test_references_of_a_release_still_name_their_plugins():
    for reference in FORMER_REFERENCES:
        found = [find_plugin(kind, reference) for kind in ("policy", "environment", "benchmark")]
        assert any(info and info.reference.endswith(reference[reference.index(":") :]) for info in found)
    protocol = small_reach(1, env={"type": "hylo.envs.planar_reach:PlanarReach"})
    assert run_protocol(protocol, ik(0.3), "p")[0].metrics["success_mean"] == 1


@pytest.mark.parametrize("root", ["lab", "site-packages"])
def test_a_source_brings_what_it_imports_of_its_authors(root):
    files = {
        "sims/__init__.py": "",
        "sims/ice/world.py": "import json, numpy, shared\nfrom .. import units\n"
        "def later(): from .deep import X",
        "sims/ice/deep.py": "from sims.ice import world\nimport sims.python2",
        "sims/python2.py": "print 'never imported'",
        "sims/units.py": "",
        "sims/unused.py": "",
        "shared.py": "",
        "json.py": "",
    }
    for name, text in files.items():
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    unrelated = {"sims/unused.py", "json.py"} | ({"shared.py"} if root == "site-packages" else set())
    assert source_hashes("sims.ice.world", Path(root, "sims/ice/world.py").absolute()) == {
        name: hashlib.sha256(text.encode()).hexdigest()
        for name, text in files.items()
        if name not in unrelated
    }
