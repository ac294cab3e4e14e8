import ast
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hylo.bench import load_protocol, run_protocol, set_runtime
from hylo.cli.settings import apply_settings
from hylo.core.errors import BadInput, RunFailed
from hylo.core.scorecard import Scorecard
from hylo.engine.trace import read_records
from hylo.runtimes.channel import decode, encode
from hylo.runtimes.process import Process
from hylo.store.runfolder import RunFolder
from support import DOUBLES, HYLO, ROOT, changed, double, hylo, ik, measured, small_reach, write_protocol
from support.peers import FAR_DOUBLES, peer_python, played, point, remote


def far(name, timeout_s=None, env=None, **params):
    return remote(f"{FAR_DOUBLES}:{name}", params, timeout_s=timeout_s, env=env)


def errors(card):
    return [record.error for record in RunFolder.open(card.run_dir).records() if record.error]


@pytest.fixture(autouse=True)
def _no_process_is_left():
    yield
    left = [p for p in psutil.Process().children(recursive=True) if p.status() != psutil.STATUS_ZOMBIE]
    assert not [p for p in left if any(word.endswith(("keeper.py", "boot.py")) for word in p.cmdline())]


_PLAIN = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.builds(Path, st.just("a")),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=30)
@given(
    _PLAIN,
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)
    ),
)
def test_the_channel_changes_nothing(plain, array):
    plain_again, again = decode(encode([plain, array.T]))
    assert repr(plain_again) == repr(plain)
    assert (again.dtype, again.shape, again.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())
    assert again.flags.writeable


def test_reach_is_the_same_through_env_remote():
    there, _ = apply_settings(load_protocol("mujoco-reach"), ["env.remote={}"])
    here, through = (
        run_protocol(protocol, ik(0.05), "ik", workers=1)[0] for protocol in ("mujoco-reach", there)
    )
    assert measured(through) == measured(here)
    assert through.protocol_digest == "a76c7037efb84660" and through.code["packages"] == here.code["packages"]


def test_a_remote_policy_draws_the_same_noise_and_its_prints_harm_nothing():
    protocol = write_protocol(Path("small.yaml"), small_reach(2, workers=1))
    done = hylo("bench", "run", protocol, "--policy", json.dumps(far("Chatty")), "--name", "far")
    card = Scorecard.load(json.loads(done.stdout)["scorecard"])
    assert played(card) == played(run_protocol(protocol, double("Noisy"), "near", workers=1)[0])
    assert "hello from the policy" in done.stderr


def test_a_batched_policy_of_ours_keeps_its_blocks_in_a_foreign_venv():
    spec = remote("baseline.random", {"seed": 3}, python=peer_python("openpi"))
    there, here = (
        run_protocol(small_reach(), policy, "p", workers=1)[0]
        for policy in (spec, {"type": "baseline.random", "params": {"seed": 3}})
    )
    assert played(there) == played(here)
    assert (
        RunFolder.open(there.run_dir).manifest.block_size
        == RunFolder.open(here.run_dir).manifest.block_size
        > 1
    )


def test_the_far_side_has_its_own_packages_and_the_card_says_nothing_of_the_machine(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(np.__file__).parent.parent))
    set_runtime("old", peer_python("openpi"), {"A": "from the profile", "B": "from the profile"})
    ref = f"{FAR_DOUBLES}:Reporter"
    card, path = run_protocol(point(), remote(ref, runtime="old", env={"B": "from the spec"}), "p")
    assert Path("report").read_text() == repr(["1.26.4", True, "from the profile", "from the spec"])
    assert card.evidence.privileged and set(card.evidence.artifacts) == {
        "weights",
        FAR_DOUBLES.name,
        DOUBLES.name,
    }
    assert card.agent["params"] == {"ref": ref, "params": {}, "runtime": "old"}
    assert "from the" not in path.read_text()


def test_the_far_side_takes_only_our_package_from_an_installed_copy():
    shutil.copytree(ROOT / "runner" / "hylo", "site-packages/hylo", ignore=shutil.ignore_patterns("*.pyc"))
    Path("site-packages/msgpack.py").write_text("raise SystemExit('the far side saw our site-packages')")
    Path("where.py").write_text(
        "import hylo.core.policy as p\nclass Where:\n    artifacts = {'at': p.__file__}\n    act = print\n"
    )
    script = (
        "import msgpack, sys; sys.path.insert(0, 'site-packages')\n"
        "from hylo.policies.remote import RemotePolicy\n"
        "policy = RemotePolicy('where.py:Where', python=sys.argv[1])\n"
        "print(policy.artifacts['at']); policy.close()"
    )
    where = subprocess.check_output([sys.executable, "-c", script, peer_python("openpi")], text=True)
    assert Path(where.strip()) == Path("site-packages/hylo/core/policy.py").resolve()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("segfault", ["died in `act_batch` of SIGSEGV", "last words, with <redacted>", "in act"]),
        ("exit", ["exit status 7", "last words"]),
        ("hang", ["no answer to `act_batch` within 2 s", "last words"]),
        ("raise", ["KeyError: 'my own bug'", FAR_DOUBLES.name]),
    ],
)
def test_a_policy_that_goes_wrong_loses_one_episode_for_good(how, said):
    spec = far("Mortal", 2 if how == "hang" else None, {"MY_TOKEN": "hunter2hunter2"}, how=how)
    card, _ = run_protocol(point(), spec, "p")
    assert list(card.episodes.values()) == [1.0, None, 1.0] and card.evidence.status == {"point#1": "error"}
    assert len(Path("episodes.log").read_text().splitlines()) == 3
    (error,) = errors(card)
    assert all(words in error for words in said), error


def test_a_policy_edited_during_the_run_is_not_restarted():
    Path("mine.py").write_text("from runtime_doubles import Mortal\n")
    spec = remote("mine.py:Mortal", {"how": "edit"}, env={"PYTHONPATH": str(FAR_DOUBLES.parent)})
    card, _ = run_protocol(point(), spec, "p")
    assert list(card.evidence.status.values()) == ["error", "infra_invalid"]
    assert "changed on disk" in errors(card)[1]


def test_a_remote_policy_may_report_an_outage():
    with pytest.raises(RunFailed, match=r"(?s)infra_invalid.*my server is down"):
        run_protocol(point(seeds=1), far("Unplugged"), "p")


@pytest.mark.slow
@pytest.mark.parametrize(("how", "said"), [("kill", "SIGKILL"), ("hang", "no answer to `step` within 2 s")])
def test_a_simulator_that_dies_is_restarted_and_costs_the_policy_nothing(how, said):
    env = {"type": f"{FAR_DOUBLES}:FragilePoint", "params": {"how": how}}
    protocol = point(env | {"remote": {"env": {"HYLO_TIMEOUT_S": 2 if how == "hang" else 60}}})
    card, _ = run_protocol(protocol, double("Script", chunks=[[1, 0, 0]]), "p")
    assert list(card.episodes.values()) == [1.0] * 3
    (lost,) = read_records(Path(card.run_dir) / "traces" / "000001.npz")
    assert lost.status == "infra_invalid" and said in lost.error and "simulator's last words" in lost.error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "workers"), [(signal.SIGKILL, 1), (signal.SIGKILL, 2), (signal.SIGINT, 1), (signal.SIGTERM, 1)]
)
def test_nothing_outlives_the_run_and_a_stop_is_no_crash(stop, workers):
    protocol = write_protocol(Path("small.yaml"), small_reach(2))
    command = ["bench", "run", protocol, "--policy", json.dumps(far("Stuck")), "--name", "p"]
    run = subprocess.Popen([HYLO, *command, "--workers", str(workers)], start_new_session=True)
    try:
        deadline = time.monotonic() + 120
        while not Path("pids").exists():
            assert run.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        family = psutil.Process(run.pid).children(recursive=True)
        assert set(map(int, Path("pids").read_text().split())) <= {process.pid for process in family}
        if stop == signal.SIGKILL:
            run.kill()
        elif stop == signal.SIGINT:  # as a terminal does
            os.killpg(run.pid, stop)
        else:  # as a scheduler does
            for process in [*family, run]:
                process.send_signal(stop)
        assert run.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)
    finally:
        run.kill()

    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while any(map(alive, family)):
        assert time.monotonic() < deadline, [process.cmdline() for process in family if alive(process)]
        time.sleep(0.05)
    (folder,) = Path("runs").iterdir()
    assert not [record for record in RunFolder.open(folder).records() if record.error]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (remote("baseline.planar_ik", runtime="gpu"), "hylo profile set-runtime gpu"),
        (remote("baseline.planar_ik", python="/no/such/python"), "not an executable file"),
        (remote("baseline.planar_ik", python="false"), "exit status 1"),
        (remote("baseline.planar_ik", env={"HYLO_TIMEOUT_S": "soon"}), "number of seconds"),
        (remote("baseline.planar_iq"), "did you mean 'baseline.planar_ik'"),
        (remote("baseline.planar_ik", {"kp": "high"}), "params.kp"),
        (remote(f"{DOUBLES}:Noisy", {"paus": 1}), "did you mean 'pause'"),
        (remote("baseline.random", {"dim": 9}), "^the policy does not fit this protocol: params.dim is 9"),
        (remote("broken.py:Policy"), r"(?s)broken\.py.*ZeroDivisionError"),
    ],
)
def test_bad_specs_are_refused_before_the_run(spec, said):
    Path("broken.py").write_text("1 / 0")
    with pytest.raises(BadInput, match=said):
        run_protocol(point(), spec, "p")
    assert not Path("runs").exists()


def test_a_runtime_that_is_missing_or_bare_says_what_to_do():
    with pytest.raises(BadInput, match="run `hylo bench setup libero`"):
        run_protocol("libero-10", "baseline.random", "p", workers=1)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    env = {"type": "mujoco.planar_reach", "remote": {"python": "bare/bin/python"}}
    with pytest.raises(BadInput, match="pip install numpy msgpack"):
        run_protocol(changed("mujoco-reach", env=env), "baseline.random", "p", workers=1)


def test_a_shared_runtime_gives_the_same_card_without_a_call_for_each_step(monkeypatch):
    fields = {"safety": {"max_delta": 0.4}, "timing": {"mode": "realtime", "latency_s": 0.05}}
    together = small_reach(env={"type": "mujoco.planar_reach", "remote": {}}, **fields)
    sent, send = [], Process.send
    monkeypatch.setattr(
        Process, "send", lambda *call, **options: sent.append(call[1]) or send(*call, **options)
    )
    card, _ = run_protocol(together, far("Chatty"), "p")
    assert sent.count("apply") == len(card.episodes) and not {"step", "act_batch"} & set(sent)
    apart, _ = run_protocol(small_reach(**fields), far("Chatty"), "p")
    assert measured(card) == measured(apart) and card.evidence.interventions


@pytest.mark.slow
@pytest.mark.parametrize("how", ["segfault", "hang"])
def test_in_a_shared_runtime_a_fault_goes_to_whoever_was_at_work(how):
    variables = {"HYLO_TIMEOUT_S": 3, "MY_TOKEN": "hunter2hunter2"}
    where = {"remote": {"env": variables}}
    sound = {"type": f"{FAR_DOUBLES}:Point", "params": {"goal": 3}}
    card, _ = run_protocol(point(sound | where), far("Mortal", env=variables, how=how), "p")
    assert card.evidence.status == {"point#1": "error"} and list(card.episodes.values()) == [1.0, None, 1.0]
    assert "the policy's process" in errors(card)[0] and "hunter2" not in errors(card)[0]
    fragile = {"type": f"{FAR_DOUBLES}:FragilePoint", "params": {"how": how}}
    card, _ = run_protocol(point(fragile | where), far("Mortal", env=variables, how="none"), "q")
    assert list(card.episodes.values()) == [1.0] * 3 and Path("fell").exists()


def test_what_a_runtime_imports_needs_nothing_newer_than_its_oldest_python():
    added = {"Self", "NotRequired", "chdir", "UTC", "StrEnum", "tomllib"}  # by Python 3.11
    script = (
        "import sys, hylo.runtimes.host, hylo.engine.resident, hylo.envs.gym.simulator\n"
        "import hylo.envs.perturbations\n"
        "print(*(one.__file__ for name, one in sys.modules.items() if name.startswith('hylo.')), sep='\\n')"
    )
    files = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    nodes = ((file, node) for file in files for node in ast.walk(ast.parse(Path(file).read_text())))
    newer = [(file, node.name) for file, node in nodes if isinstance(node, ast.alias) and node.name in added]
    assert len(files) > 20 and newer == []
