"""`hylo bench run`, as a researcher uses it."""

import hashlib
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import gate, run_protocol
from hylo.catalogue.policy_spec import public_agent, read_policy
from hylo.core.digest import noise_seed
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from support import DOUBLES, HYLO, double, git, hylo, ik, measured, small_reach, write_protocol
from support.doubles import Noisy

MINE = """
class Mine:
    def __init__(self, gain=0.0):
        print("chatter")

    def act(self, obs):
        return [0.0, 0.0]
"""


def run(policy, *more, protocol="mujoco-reach", **options):
    spec = policy if isinstance(policy, str) else json.dumps(policy)
    return hylo("bench", "run", protocol, "--policy", spec, "--name", "mine", *more, **options)


def test_a_run_leaves_a_card_a_log_and_traces(tmp_path):
    printed = json.loads(run(ik(0.025), "--out", "out", "--notes", "slow").stdout)
    assert printed["scorecard"] == "out/scorecards/mujoco-reach/mine.json"
    assert (printed["success_mean"], printed["success_ci95"], printed["n"]) == (0.87, [0.7902, 0.9224], 100)
    text = Path(printed["scorecard"]).read_text()
    card = json.loads(text)
    assert " ".join(card) == (
        "schema_version protocol protocol_version protocol_digest policy agent metrics success_ci95 per_task "
        "episodes run_dir config_digest code notes created_at"
    )
    assert (card["agent"], card["notes"], card["code"]["git_sha"]) == (ik(0.025), "slow", None)
    assert card["per_task"]["mujoco/planar_reach_random"] == {"success": 0.74, "n": 50}
    assert str(tmp_path) not in text

    folder = tmp_path / "out" / card["run_dir"]
    assert (folder / "scorecard.json").read_text() == text
    assert json.loads((folder / "manifest.json").read_text())["protocol_digest"] == card["protocol_digest"]
    log = json.loads((folder / "evallog.json").read_text())["episodes"]
    assert {record["key"]: record["steps"] for record in log} == card["code"]["evidence"]["steps"]
    trace = np.load(folder / log[0]["trace"])
    first = trace["episode"] == 0
    assert first.sum() == log[0]["steps"] + 1
    assert np.linalg.norm(trace["state.tip_pos"][first][-1] - [0.35, 0.2]) < 0.02
    assert np.array_equal(trace["proposed"][first][:-1], trace["executed"][first][:-1])


@pytest.mark.parametrize("policy", [double("Noisy"), Noisy()], ids=["spec", "object"])
def test_workers_never_change_a_result(policy):
    cards = [run_protocol(small_reach(8), policy, "n", workers=workers)[0] for workers in (1, 2, 5)]
    assert measured(cards[0]) == measured(cards[1]) == measured(cards[2])
    assert len(set(cards[0].evidence.steps.values())) > 8


def test_noise_follows_the_protocols_seed_and_starts_do_not():
    base, reseeded, mixed = (
        run_protocol(small_reach(seed=seed), {"type": "baseline.random", "params": params}, "r")[0].evidence
        for seed, params in [(0, {}), (1, {}), (0, {"seed": 1, "dim": 2})]
    )
    assert base.starts == reseeded.starts == mixed.starts
    assert len({base.chunks, reseeded.chunks, mixed.chunks}) == 3
    expected = hashlib.sha256(b"hylo.noise/v1|0|task#1").hexdigest()[:32]
    assert noise_seed(0, "task#1") == int(expected, 16)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["mine.py:Mine", "mine:Mine", "spec.yaml", "experiment.json"])
def test_ways_to_name_ones_own_policy(spec, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "spec.yaml").write_text("type: mine.py:Mine\nparams: {gain: 1e-3}\n")
    experiment = {"schema_version": "hylo.experiment/v0.1", "name": "e", "agent": {"type": "mine:Mine"}}
    (tmp_path / "experiment.json").write_text(json.dumps(experiment))
    done = run(spec, protocol=write_protocol(tmp_path / "p.yaml", small_reach(1)))
    card = Scorecard.load(json.loads(done.stdout)["scorecard"])
    assert card.evidence.artifacts == {"mine.py": hashlib.sha256(MINE.encode()).hexdigest()}
    assert card.agent["params"] == ({"gain": 0.001} if spec == "spec.yaml" else {})
    assert "chatter" in done.stderr


def two_versions():
    """Two checkouts of one policy, each importing its own `model`."""
    for folder, kp in (("new", 0.3), ("old", 0.0)):
        Path(folder).mkdir()
        Path(folder, "model.py").write_text(f"KP = {kp}")
        source = f"{DOUBLES.read_text()}\nimport model\ndef make(): return RepeatedIK(model.KP)"
        Path(folder, "policy.py").write_text(source)
    return "new/policy.py:make", "old/policy.py:make"


@pytest.mark.slow
def test_two_policies_never_share_their_neighbouring_modules():
    new, old = two_versions()
    scores = [run_protocol(small_reach(1), spec, "p")[0].metrics["success_mean"] for spec in (new, old, new)]
    assert scores == [1, 0, 1]
    assert gate("mujoco-reach", new, old)["decision"] == "promote"


def test_the_file_that_defines_a_policy_is_hashed_too(tmp_path):
    (tmp_path / "lab_agents").mkdir()
    (tmp_path / "lab_agents" / "__init__.py").write_text("from .mine import Mine")
    (tmp_path / "lab_agents" / "mine.py").write_text(MINE)
    card, _ = run_protocol(small_reach(1), "lab_agents:Mine", "p")
    assert card.evidence.artifacts["mine.py"] == hashlib.sha256(MINE.encode()).hexdigest()


def test_a_reset_that_would_never_be_called_is_refused():
    class Both(Noisy):
        def act_batch(self, obs): ...

    with pytest.raises(BadInput, match="give it reset_batch"):
        run_protocol(small_reach(1), Both(), "p")


def test_a_plugin_is_found_through_its_entry_point(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hylo.policies]\nlab.still = mine:Mine\n")
    protocol = write_protocol(tmp_path / "p.yaml", small_reach(1))
    assert json.loads(run("lab.still", protocol=protocol, env={"PYTHONPATH": str(tmp_path)}).stdout)["n"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "policy", "more", "message"),
    [
        ("mujoco-raech", "baseline.random", [], "did you mean 'mujoco-reach'"),
        ("mujoco-reach", "baseline.planar", [], "did you mean 'baseline.planar_ik'"),
        ("mujoco-reach", {"type": "baseline.planar_ik", "params": {"kpp": 1}}, [], "did you mean 'kp'"),
        ("mujoco-reach", ik("fast"), [], "params.kp: should be a valid number"),
        ("mujoco-reach", {"type": "baseline.random", "params": {"dim": 7}}, [], "params.dim is 7"),
        ("mujoco-reach", {"type": "baseline.random", "param": {}}, [], "did you mean 'params'"),
        ("mujoco-reach", "{type: x}", [], "not valid JSON"),
        ("mujoco-reach", "gone.py:Policy", ["--workers", "2"], "gone.py: no such file"),
        ("mujoco-reach", "gone:Policy", [], "no module named 'gone'"),
        ("mujoco-reach", f"{DOUBLES}:Nosy", [], "did you mean 'Noisy'"),
        ("mujoco-reach", f"{DOUBLES}:Point", [], "has no method act"),
        ("mujoco-reach", "baseline.random", ["--set", "seed=1"], "this field is measured"),
        ("mujoco-reach", "baseline.random", ["--set", "wrokers=1"], "did you mean 'workers'"),
        ("mujoco-reach", "baseline.random", ["--workers", "0"], "--workers"),
        ("mujoco-reach", "baseline.random", ["--shard", "0/2"], "I/N needs"),
        ("libero-10", "baseline.random", [], "hylo bench setup libero"),
    ],
)
def test_bad_input_gets_one_message_before_anything_runs(protocol, policy, more, message, tmp_path):
    done = run(policy, *more, protocol=protocol, status=2)
    assert message in done.stderr and "Traceback" not in done.stderr
    assert done.stdout == "" and not list(tmp_path.iterdir())


def test_a_policy_that_cannot_load_gets_its_own_traceback(tmp_path):
    (tmp_path / "mine.py").write_text("import numpy\n1 / 0\n")
    stderr = run("mine.py:Mine", status=2).stderr
    assert 'mine.py", line 2' in stderr and "refs.py" not in stderr


@pytest.mark.parametrize(
    ("how", "shown"),
    [("raise", "KeyError: 'my own bug'\n(obs.state has qpos, qvel"), ("exit", "SystemExit: 3")],
)
def test_a_policy_that_raises_loses_only_that_episode(how, shown, tmp_path):
    protocol = write_protocol(tmp_path / "p.yaml", small_reach(8))
    done = run(double("Faulty", how=how), protocol=protocol, status=1)
    assert done.stderr.count("Traceback") == 1 and shown in done.stderr
    card, sound = (
        Scorecard.load(json.loads(done.stdout)["scorecard"]),
        run_protocol(protocol, Noisy(), "n")[0],
    )
    doomed = [key for key in card.episodes if noise_seed(0, key) % 4 == 0]
    assert doomed and card.evidence.status == dict.fromkeys(doomed, "error")
    assert card.episodes == sound.episodes | dict.fromkeys(doomed)
    assert card.metrics["n_scored"] == 16 - len(doomed)


def test_a_policy_that_changes_folder_and_fails_to_close_still_gets_its_card(tmp_path, caplog):
    class Untidy:
        def reset(self, episode):
            if Path("elsewhere").is_dir():
                os.chdir("elsewhere")

        def act(self, obs):
            assert Path.cwd().name == "elsewhere"
            return [0, 0]

        def close(self):
            raise RuntimeError("cannot let go")

    (tmp_path / "elsewhere").mkdir()
    card, path = run_protocol(small_reach(1), Untidy(), "untidy")
    assert card.metrics["n_scored"] == 2 and (tmp_path / path).is_file()
    assert "cannot let go" in caplog.text and not list((tmp_path / "elsewhere").iterdir())


def test_no_card_if_every_chunk_goes_stale(tmp_path):
    done = run(ik(0.3), protocol="mujoco-reach-realtime", status=1)
    assert "shorter than the latency (10 steps)" in done.stderr
    assert not (tmp_path / "scorecards").exists()


def test_the_card_names_the_commit_and_says_if_it_was_changed(tmp_path):
    def code():
        card, _ = run_protocol(small_reach(1), ik(0.3), "ik", "results")
        return card.code["git_sha"], card.code["git_dirty"]

    git("init", cwd=tmp_path)
    assert code() == (None, None)
    (tmp_path / "notes.txt").write_text("a")
    git("add", ".", cwd=tmp_path)
    git("commit", "-m", "start", cwd=tmp_path)
    (tmp_path / "untracked.txt").write_text("b")
    head = git("rev-parse", "HEAD", cwd=tmp_path)
    assert code() == code() == (head, False)
    (tmp_path / "notes.txt").write_text("changed")
    assert code() == (head, True)


def test_secrets_and_interpreters_stay_out_of_a_card():
    inner = {
        "url": "wss://me:pw@host/x?token=t0p&v=1",
        "api_key": "k3y",
        "api_key_env": "KEY",
        "eos_token": "</s>",
    }
    remote = {"ref": "m:P", "params": inner, "runtime": "gpu", "python": "/p", "env": {"A": "b"}}
    spec = {"type": "policy", "params": {"policy": {"type": "remote", "params": remote}}}
    assert public_agent(read_policy(spec))["params"]["policy"]["params"] == {
        "ref": "m:P",
        "runtime": "gpu",
        "params": inner | {"url": "wss://host/x?token=<redacted>&v=1", "api_key": "<redacted>"},
    }


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [HYLO, "bench", "run", write_protocol(tmp_path / "p.yaml", small_reach(3)), "--name", "[b]n"]
    command += ["--policy", json.dumps(double("Noisy", pause=0.1))]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # how a terminal says that its program has ended
            while True:
                shown += os.read(ours, 4096)
        assert json.load(process.stdout)["n"] == 6
    assert b"[b]n on small" in shown and b"6/6" in shown and b"left" in shown


@pytest.mark.slow
def test_reading_cards_and_running_import_no_more_than_they_need():
    script = """
import sys
from hylo.bench import leaderboard, run_protocol
{}
print(*sorted({{"mujoco", "scipy", "cloudpickle", "rich"}} & set(sys.modules)))
"""
    calls = {
        "run_protocol('mujoco-reach', 'baseline.planar_ik', 'ik', workers=2)": "mujoco",
        "leaderboard()": "",
    }
    for call, imported in calls.items():
        assert (
            subprocess.check_output([sys.executable, "-c", script.format(call)], text=True).strip()
            == imported
        )
