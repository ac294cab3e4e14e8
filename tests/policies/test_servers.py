import json
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import msgpack
import numpy as np
import pytest

from hylo.bench import run_protocol
from hylo.core.environment import ActionSpace, Description
from hylo.core.errors import BadInput, PolicyFault, RunFailed
from hylo.core.plugins import load_policy
from hylo.core.policy import Batch, Episode
from hylo.policies.servers import connection as server
from hylo.store.runfolder import RunFolder
from support import SUPPORT, double, hylo, ik, small_reach, write_protocol
from support.peers import peer_python, played
from support.servers.served import libero_state, picture

pytestmark = pytest.mark.slow

KEY = "sesame-open-1234"


@contextmanager
def serving(runtime, script):
    command = [peer_python(runtime), SUPPORT / "servers" / script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()


@pytest.fixture(scope="module")
def ports():
    with serving("openpi", "openpi_server.py") as port, serving("vla-eval", "vla_eval_server.py") as others:
        yield {"openpi": port, **others}


@pytest.fixture
def spec(ports):
    def build(kind, name, login="", **params):
        place = f"{ports['openpi']}/{name}" if kind == "openpi" else ports[name]
        return {"type": kind, "params": {"url": f"ws://{login}127.0.0.1:{place}", **params}}

    return build


def score(policy, protocol=None):
    return run_protocol(protocol or small_reach(2), policy, "p", workers=1)[0]


@contextmanager
def on_libero(spec):
    """A function that asks the policy for its chunk, on a made-up observation of LIBERO."""
    state, images = libero_state(-0.1), {"agentview": picture(0), "wrist": picture(1)}
    space, shapes = (
        ActionSpace((-1,) * 7, (1,) * 7),
        [{k: v.shape for k, v in d.items()} for d in (state, images)],
    )
    rows = [{name: array[None] for name, array in arrays.items()} for arrays in (state, images)]
    with closing(load_policy(spec)) as policy:
        policy.check(Description(space, 20, *shapes))
        policy.reset_batch([Episode("libero/libero_10/bowls", "stack the bowls", space, 20, 0)])

        def ask():
            return policy.act_batch(Batch(np.arange(1), *rows, 0, 0.0, {}))[0]

        ask.guesses, ask.cautions = policy.guesses, policy.cautions
        yield ask


def test_openpis_own_client_accepts_our_test_server(ports):
    script = (
        "import sys, numpy as np\n"
        "from openpi_client.websocket_client_policy import WebsocketClientPolicy as P\n"
        "client = P('127.0.0.1', int(sys.argv[1]))\n"
        "print(client.infer({'qpos': np.zeros(2), 'target_pos': np.ones(2)})['actions'].shape)"
    )
    command = [peer_python("openpi"), "-c", script, str(ports["openpi"])]
    assert subprocess.check_output(command, text=True, timeout=60) == "(3, 2)\n"


def test_served_ik_gives_the_episodes_of_ik_in_process(spec):
    for served, local in [
        (spec("openpi", "", preset="plain", execution_steps=1), ik(0.05)),
        (spec("openpi", ""), double("RepeatedIK", chunk=3)),
        (spec("vla_eval", "ik"), ik(0.05)),
        (spec("vla_eval", "chunks"), double("RepeatedIK", chunk=3)),
    ]:
        # The last bits may differ: the peers have another NumPy, and vla-eval answers in float32.
        (*there, there_evidence), (*here, here_evidence) = played(score(served)), played(score(local))
        assert there == here and there_evidence[:2] == here_evidence[:2]
        assert 1.0 in here[1].values()


@pytest.mark.parametrize(
    ("kind", "name", "said"),
    [
        ("openpi", "raise", "RuntimeError: out of memory"),
        ("openpi", "late", "no answer within 2 s"),
        ("openpi", "drop", "closed the connection"),
        ("openpi", "nonsense", "not an array of numbers"),
        ("vla_eval", "raise", "RuntimeError: out of memory"),
        ("vla_eval", "start", "cannot start"),
        ("vla_eval", "late", "no answer within 2 s"),
    ],
)
def test_an_error_or_silence_costs_one_episode(spec, kind, name, said):
    card = score(spec(kind, name, timeout_s=2 if name == "late" else 60))
    sound = score(double("RepeatedIK", chunk=3 if kind == "openpi" else 1))
    lost = list(card.episodes)[1]
    assert card.evidence.status == {lost: "error"}
    assert card.evidence.steps == sound.evidence.steps | {lost: 0}
    error = RunFolder.open(card.run_dir).trace(lost)[0].error
    assert said in error and "ws://127.0.0.1:" in error


def test_a_server_that_stops_reading_cannot_hang_a_send(spec):
    url = spec("openpi", "stuck")["params"]["url"]
    with closing(server.Connection(url, None, 0.5)) as connection:
        connection.open(lambda seconds: connection.ask(None, seconds))
        with pytest.raises(PolicyFault, match=r"no answer within 0\.5 s"):
            for _ in range(200):
                connection.send(bytes(2**20))


@pytest.mark.parametrize("kind", ["openpi", "vla_eval"])
@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_server_is_named(kind, listening, monkeypatch):
    monkeypatch.setattr(server, "CONNECT_SECONDS", 0.3)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listening:
            mute.listen()
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        with pytest.raises(BadInput, match=f"cannot reach the policy server at ws://{address} ") as refusal:
            score(
                {
                    "type": kind,
                    "params": {"url": f"ws://me:hunter2@{address}/?token=hunter2", "timeout_s": 0.3},
                }
            )
    assert "hunter2" not in str(refusal.value) and not Path("runs").exists()


def test_a_server_of_the_other_kind_is_refused(spec, monkeypatch):
    monkeypatch.setattr(server, "CONNECT_SECONDS", 1)
    for kind, other in (("vla_eval", spec("openpi", "")), ("openpi", spec("vla_eval", "ik"))):
        with pytest.raises(BadInput, match="type is that of the server"):
            score(other | {"type": kind})


def test_a_server_that_is_gone_is_no_fault_of_the_policy():
    with serving("openpi", "openpi_server.py") as port:
        policy = load_policy({"type": "openpi", "params": {"url": f"ws://127.0.0.1:{port}"}})
    with pytest.raises(RunFailed, match=r"(?s)infra_invalid.*cannot reach"):
        score(policy.policy, small_reach(1))


def test_keys_and_logins_reach_no_card_run_or_log(spec, monkeypatch):
    protocol = write_protocol(Path("small.yaml"), small_reach(1, workers=1))
    with_key = json.dumps(spec("openpi", "raise-locked", api_key_env="MY_KEY"))
    done = hylo(
        "bench", "run", protocol, "--policy", with_key, "--name", "key", env={"MY_KEY": KEY}, status=1
    )
    assert "Api-Key <redacted>" in done.stderr
    score(spec("openpi", "raise?token=hunter2too", login="me:hunter2@"))
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"Basic <redacted>" in written
    for secret in (KEY, "hunter2", "bWU6aHVudGVyMg"):
        assert secret not in done.stdout + done.stderr and secret.encode() not in written

    monkeypatch.setenv("MY_KEY", "wrong")
    with pytest.raises(BadInput, match=r"HTTP 401.*api_key_env"):
        score(json.loads(with_key))


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"url": "me:hunter2@127.0.0.1:1"}, "must look like ws://"),
        ({"url": "ws://me:hunter2/x@127.0.0.1:1"}, "percent-encode"),
        ({"url": "ws://127.0.0.1:1/hunter2@127.0.0.1:1"}, "percent-encode"),
        ({"url": "ws://127.0.0.1:1", "api_key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
        ({"url": "ws://127.0.0.1:1", "api_key_env": "sk-hunter2"}, "put the key in it"),
        ({"url": "ws://127.0.0.1:1", "preset": "droid"}, "'libero' or 'plain'"),
        ({"url": "ws://127.0.0.1:1", "timeout_s": 0}, "timeout_s"),
    ],
)
def test_bad_params_are_refused_without_their_secrets(params, said):
    with pytest.raises(BadInput, match=said) as refusal:
        load_policy({"type": "openpi", "params": params})
    assert "hunter2" not in str(refusal.value)


def test_openpi_gets_libero_as_its_own_tools_prepare_it(spec):
    for steps, params in ((5, {"preset": "libero"}), (8, {"execution_steps": 8})):
        with on_libero(spec("openpi", "libero", **params)) as ask:
            assert ask().tolist() == np.arange(70).reshape(10, 7)[:steps].tolist()
    with pytest.raises(BadInput, match="use the preset plain"):
        score(spec("openpi", "libero", preset="libero"))


def test_vla_eval_gets_libero_as_its_own_adapter_sends_it(spec):
    with on_libero(spec("vla_eval", "libero")) as ask:
        actions = np.concatenate([ask() for _ in range(3)])
    np.testing.assert_allclose(actions[0, :3], actions[0, 3:6], atol=1e-6)
    np.testing.assert_array_equal(actions[:, 6], [-1, 1, np.nan])
    assert "max_steps, which is ignored" in " ".join(ask.cautions)

    for unflipped in (spec("vla_eval", "unflipped"), spec("vla_eval", "libero", quat_no_antipodal=True)):
        with on_libero(unflipped) as ask:
            np.testing.assert_allclose(ask()[0, :3], libero_state(-0.1)["eef_axis_angle"], atol=1e-6)
    with on_libero(spec("vla_eval", "modest")) as ask:
        assert ask().shape == (1, 7)
    with pytest.raises(BadInput, match="absolute_action"), on_libero(spec("vla_eval", "absolute")):
        pass


@pytest.mark.parametrize(
    ("name", "params", "flipped", "cameras", "grips", "doubts"),
    [
        ("lerobot", {}, False, 2, [-1, 1], []),
        ("pi0", {}, False, 2, [-1, 1], []),
        ("groot", {}, False, 2, [1, -1], []),
        ("groot-inverted", {}, False, 2, [-1, 1], []),
        ("stranger", {}, True, 1, [-1, 1], ["sign", "gripper"]),
        ("stranger-01", {}, False, 1, [1, -1], ["gripper"]),
        ("close-01", {}, True, 1, [-1, 1], []),
        ("close-negative", {}, False, 1, [1, -1], []),
        (
            "groot",
            {"quat_no_antipodal": False, "send_wrist_image": False, "gripper": "close_01"},
            True,
            1,
            [-1, 1],
            [],
        ),
        ("stranger", {"quat_no_antipodal": True, "gripper": "close_positive"}, False, 1, [-1, 1], []),
    ],
)
def test_each_family_gets_what_it_was_trained_on(spec, name, params, flipped, cameras, grips, doubts):
    with on_libero(spec("vla_eval", name, **params)) as ask:
        assert [text.partition("does not say which ")[2].split()[0] for text in ask.guesses] == doubts
        actions = np.concatenate([ask(), ask()])
    own = libero_state(-0.1)["eef_axis_angle"]
    short_way = own * (1 - 2 * np.pi / np.linalg.norm(own))
    np.testing.assert_allclose(actions[0, :3], short_way if flipped else own, atol=1e-6)
    assert (actions[0, 3], actions[:, 6].tolist()) == (cameras, grips)


def test_a_server_that_is_busy_with_another_shard_is_waited_for(spec, monkeypatch, caplog):
    monkeypatch.setattr(server, "CONNECT_SECONDS", 0.2)
    busy = spec("openpi", "compiles")
    with closing(server.Connection(busy["params"]["url"], None, 60)) as other:
        other.open(other.greeting)
        other.send(msgpack.packb({"qpos": [0, 0], "target_pos": [0.3, 0.3]}))
        time.sleep(0.2)
        assert None not in score(busy, small_reach(1)).episodes.values()
    assert "is busy or stuck" in caplog.text


@pytest.mark.parametrize(("kind", "name"), [("openpi", "mute-thrice"), ("vla_eval", "mute")])
def test_a_silent_server_stops_the_run_and_gains_no_second_chance(spec, kind, name):
    policy, protocol = spec(kind, name, timeout_s=1), small_reach(6)
    with pytest.raises(RunFailed, match="stayed silent 3 times in a row"):
        score(policy, protocol)
    card = run_protocol(protocol, policy, "p", workers=1, resume=True)[0]
    assert card.evidence.status == dict.fromkeys(list(card.episodes)[1:4], "error")


def test_time_outs_that_are_not_in_a_row_stop_nothing(spec):
    card = score(spec("openpi", "mute-now-and-then", timeout_s=1), small_reach(4))
    assert [outcome is None for outcome in card.episodes.values()] == [1, 1, 0, 1, 1, 0, 1, 0]


def test_a_frozen_server_costs_three_time_outs(monkeypatch):
    monkeypatch.setattr(server, "CONNECT_SECONDS", 1)
    attempts, connect = [], server.connect
    monkeypatch.setattr(server, "connect", lambda *args, **kw: attempts.append(1) or connect(*args, **kw))
    with (
        serving("openpi", "openpi_server.py") as port,
        pytest.raises(RunFailed, match="stayed silent 3 times"),
    ):
        score(
            {"type": "openpi", "params": {"url": f"ws://127.0.0.1:{port}/freezes", "timeout_s": 1}},
            small_reach(6),
        )
    assert len(attempts) == 5  # at the start, for two episodes, and two that time out
