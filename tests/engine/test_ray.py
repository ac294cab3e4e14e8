"""The Ray executor, on a real cluster of two nodes on loopback."""

import shutil
import tempfile
from contextlib import chdir, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from hylo.bench import Execution, run_protocol
from hylo.core.digest import noise_seed
from hylo.core.scorecard import Scorecard
from support import DOUBLES, hylo, point, require
from support.running import SEEDS, command, result, saved_blocks, start, straight, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _installed():
    require(find_spec("ray"), "Ray")


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes of one CPU each, started in a folder where none of the run's files are."""
    from ray.cluster_utils import Cluster

    for setting, value in {"initial_delay_ms": 0, "period_ms": 500, "failure_threshold": 4}.items():
        monkeypatch.setenv(f"RAY_health_check_{setting}", str(value))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # This file keeps a head node from asking the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_TMPDIR", home)
        nodes = Cluster()
        try:
            with chdir(home):
                for _ in range(2):
                    nodes.add_node(num_cpus=1, include_dashboard=False, object_store_memory=80_000_000)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes
        finally:
            nodes.shutdown()


def own_policy(name, **params):
    shutil.copy(DOUBLES, DOUBLES.name)
    return {"type": f"{DOUBLES.name}:{name}", "params": params}


def test_a_lost_node_costs_nothing(cluster, tmp_path):
    (log := tmp_path / "started").touch()
    (second,) = cluster.worker_nodes
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)

    def starts_on_the_second():
        pids = {str(child.pid) for child in raylet.children(recursive=True)}
        return sum(line.split()[0] in pids for line in log.read_text().splitlines())

    policy = own_policy("Noisy", pause=0.5, log=str(log))
    with start(command(policy, "--executor", "ray", "--address", cluster.address, "--workers", 2)) as run:
        wait_until(lambda: starts_on_the_second() >= 2 or run.poll() is not None)
        for process in [raylet, *raylet.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert len(saved_blocks()) < 2 * SEEDS
        _, stderr = run.communicate(timeout=240)
    assert run.returncode == 0, stderr
    assert result() == straight()
    assert len({line.split()[0] for line in log.read_text().splitlines()}) == 2


def test_on_ray_a_crash_is_still_the_policys(monkeypatch):
    monkeypatch.delenv("RAY_AUTH_MODE")
    words = command(own_policy("Faulty", how="kill"), "--executor", "ray", "--workers", 2)
    hylo(*words, "--cpus-per-worker", "0.5", status=1)
    card = Scorecard.load("scorecards/small/n.json")
    doomed = [key for key in card.episodes if noise_seed(0, key) % 4 == 0]
    assert doomed and card.evidence.status == dict.fromkeys(doomed, "error")
    assert card.episodes == dict(straight()[0]) | dict.fromkeys(doomed)
    assert {card.evidence.endings[key] for key in doomed} == {"ended when the policy's process died"}


def test_on_ray_a_simulators_crash_is_not_the_policys(tmp_path):
    (tmp_path / "fatal").touch()
    protocol = point(seeds=2, env={"faulty": [1], "outage": str(tmp_path / "fatal")})
    card, _ = run_protocol(protocol, "baseline.random", "p", execution=Execution(executor="ray"))
    assert card.evidence.status == {"point#1": "infra_invalid"}
