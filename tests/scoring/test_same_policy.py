"""Earlier work is kept only for the policy that did it, also where no hash shows a change."""

import importlib
import os
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import msgpack
import pytest
from websockets.sync.server import serve

from hylo.bench import (
    BadInput,
    Execution,
    Protocol,
    Scorecard,
    evaluate,
    merge_runs,
    record,
    run_protocol,
    run_shard,
    stress,
)
from support import SUPPORT
from support.carts import carts, driver

DRIVER, SAMPLER = driver("Driver"), driver("Driver", noise=0.1)


def retrain(gain):
    Path("gain").write_text(str(gain))


def cards():
    return {str(path): path.read_bytes() for path in Path("scorecards").glob("*/*.json")}


def probed(policy, **options):
    report = stress(carts(), policy, "p", axes=["no-instruction"], **options)
    return report["clean"], report["probes"][0]["drop"]


def test_stress_keeps_a_card_only_while_the_policy_gives_its_actions():
    run_protocol(carts(), DRIVER, "p")
    clean = cards()
    assert probed(DRIVER) == (1, 0) and clean.items() < (both := cards()).items()
    assert probed(DRIVER) == (1, 0) and cards() == both
    for gain, options in ((0, {}), (1, {"resume": True}), (0.999, {})):
        retrain(gain)
        before = cards()
        assert probed(DRIVER, **options) == (round(gain), 0)
        assert all(text != before[path] for path, text in cards().items())


def test_a_samplers_cards_are_kept_only_on_request():
    probed(SAMPLER)
    first = cards()
    probed(SAMPLER, resume=True)
    assert cards() == first
    probed(SAMPLER)
    assert all(text != first[path] for path, text in cards().items())


def test_a_recording_grows_only_by_the_same_policy():
    record(carts(), DRIVER, "demos", episodes=2)
    assert record(carts(), DRIVER, "demos", episodes=3).n_kept == 3
    retrain(0.8)
    for resume in (False, True):
        with pytest.raises(BadInput, match="differ in the policy's actions"):
            record(carts(), DRIVER, "demos", episodes=4, resume=resume)
    assert len(list(Path("demos").glob("*.npz"))) == 3

    record(carts(), SAMPLER, "noisy", episodes=2, keep="all")
    with pytest.raises(BadInput, match="give --resume"):
        record(carts(), SAMPLER, "noisy", episodes=3, keep="all")
    assert record(carts(), SAMPLER, "noisy", episodes=3, keep="all", resume=True).n_kept == 3


def test_a_run_is_neither_resumed_nor_merged_with_another_policy():
    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_protocol(carts(), DRIVER, "p", progress=stop)
    run_shard(carts(), DRIVER, "p", "parts", shard=(1, 2))
    retrain(0)
    run_shard(carts(), DRIVER, "p", "parts", shard=(2, 2))
    with pytest.raises(BadInput, match="the policy's actions"):
        run_protocol(carts(), DRIVER, "p", resume=True)
    with pytest.raises(BadInput, match="is of another policy"):
        merge_runs(sorted(Path("parts/runs").iterdir()))
    retrain(1)
    assert run_protocol(carts(), DRIVER, "p", resume=True)[0].n_solved == 12


@pytest.mark.slow
def test_a_change_late_in_another_tasks_episodes_is_seen():
    Path("skills.py").write_text(
        "class Skills:\n    def reset_batch(self, episodes): self.late = episodes[0].task == 'b'\n"
        "    def act_batch(self, obs):\n        gain = float(open('gain').read()) if self.late and obs.step "
        "> 25 else 1\n        return -0.05 * gain * obs.state['observation']\n"
    )
    fields = carts(episodes=40).model_dump()
    fields["benchmark"]["params"]["tasks"] = [{"id": "Cart-v0", "name": name} for name in "ab"]
    hashes = []
    for gain in (1, 1, -1):
        retrain(gain)
        stress(Protocol.model_validate(fields), "skills.py:Skills", "p", axes=["delay"])
        hashes.append(Scorecard.load("scorecards/cart/p.json").evidence.chunks)
    assert hashes[0] == hashes[1] != hashes[2]


def test_nothing_is_kept_from_a_simulator_that_has_changed_unseen():
    probed(DRIVER)
    record(carts(), DRIVER, "demos", episodes=2)
    run_shard(carts(), DRIVER, "p", "parts", shard=(1, 2))
    Path("mass").write_text("5")
    assert probed(DRIVER) == (0, 0)
    with pytest.raises(BadInput, match="what the simulator does"):
        record(carts(), DRIVER, "demos", episodes=3)
    run_shard(carts(), DRIVER, "p", "parts", shard=(2, 2))
    with pytest.raises(BadInput, match="what the simulator does"):
        merge_runs(sorted(Path("parts/runs").iterdir()))


@pytest.mark.slow
@pytest.mark.parametrize(("kills", "first"), [(1, 0), (2, 1 / 12)])
def test_a_killed_worker_leaves_no_drop_for_good(kills, first, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT.parent))
    Path("kills").write_text(str(kills))
    drops = [probed(DRIVER, execution=Execution(isolated=True))[1] for _ in range(2)]
    assert drops == [pytest.approx(first), 0]


def edit(file, text):
    """A second later, as an editor would."""
    Path(file).write_text(text)
    os.utime(file, (later := Path(file).stat().st_mtime + 1, later))


def test_a_spec_is_scored_as_its_files_are_now(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("edited.py").write_text(
        "from gains import GAIN\nclass Mine:\n    def act(self, obs): return [GAIN]\n"
    )
    for spec in ("edited.py:Mine", "edited:Mine"):
        for gain, rate in (("-1", 1), ("+1", 0)):
            Path("gains.py").write_text(f"GAIN = {gain}")
            assert evaluate(carts(), spec).success_mean == rate
            assert run_protocol(carts(), spec, "p")[0].metrics["success_mean"] == rate

    try:
        gains = importlib.import_module("gains")
        edit("gains.py", "GAIN = -1")
        with pytest.raises(BadInput, match=r"importlib.reload\(gains\)"):
            evaluate(carts(), "edited:Mine")
        importlib.reload(gains)
        assert evaluate(carts(), "edited:Mine").success_mean == 1
    finally:
        sys.modules.pop("gains")


@contextmanager
def served(model):
    """An openpi server. `model` holds its `greeting` and its `action`, and may change."""

    def handle(socket):
        socket.send(msgpack.packb(model["greeting"]))
        for _ in socket:
            socket.send(msgpack.packb({"actions": [[model["action"]]] * 30}))

    with serve(handle, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield {"type": "openpi", "params": {"url": f"ws://127.0.0.1:{server.socket.getsockname()[1]}"}}


@pytest.mark.parametrize("greetings", [({}, {}), ({"checkpoint": "a"}, {"checkpoint": "b"})])
def test_another_model_behind_a_server_is_played_again(greetings):
    with served(model := {"greeting": greetings[0], "action": -1.0}) as spec:
        assert run_protocol(carts(), spec, "p")[0].n_solved == 12
        model |= {"greeting": greetings[1], "action": 0.0}
        assert probed(spec) == (0, 0)
    assert Scorecard.load("scorecards/cart/p.json").code.get("server", {}) == greetings[1]


def test_a_card_keeps_a_bounded_greeting_without_secrets():
    greeting = {f"field{n}": "x" * 10_000 for n in range(300)} | {"checkpoint": "/home/" + "ada/ckpt/3000"}
    secrets = {
        "api_key": "hush1",
        "auth": {"user": "hush2"},
        "from": "https://me:hush3@localhost/m?sig=hush4",
    }
    with served({"greeting": secrets | {"note": "hf_hush" + "5" * 20} | greeting, "action": -1.0}) as spec:
        card, _ = run_protocol(carts(), spec, "p")
    about = card.code["server"]
    assert about["checkpoint"] == "~/ckpt/3000" and len(about) == 50 and max(map(len, about.values())) == 200
    assert not [file for file in Path().rglob("*.json") if "hush" in file.read_text()]
