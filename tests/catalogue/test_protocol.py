"""Protocols as people write them, and their digests."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import load_protocol, run_protocol
from hylo.cli.settings import apply_settings
from hylo.core.errors import BadInput
from hylo.core.parsing import dump_yaml, parse_json, parse_yaml
from support import EXPECTED, changed, hylo, ik

REACH = """\
name: mujoco-reach
version: 1
benchmark: {type: mujoco/reach-v0, split: heldout, params: {heldout: 50}}
env: {type: mujoco.planar_reach}
trace: {image_every: 0}
"""
DIGEST = EXPECTED["digests"]["mujoco-reach"]


@pytest.fixture
def load(tmp_path):
    def load(text, name="p.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_protocol(name)

    return load


@pytest.mark.parametrize(
    "text",
    [
        REACH,
        b"\xef\xbb\xbf" + REACH.replace("\n", "\r\n").encode(),
        REACH.encode("utf-16"),
        "\n".join(reversed(REACH.splitlines())),
        REACH + "description:\nsafety:\ntiming:\nrequires:\n",
        REACH + "schema_version: wc.protocol/v0.1\n",
        REACH + "description: 2026-01-01\nworkers: 8\nrequires: [a]\nseed: 0.0\nsafety: {}\n",
        REACH + "timing: {mode: sync, refill_steps: 2, verdict_timeout_s: 0}\n",
        REACH.replace("planar_reach}", "planar_reach, remote: {runtime: sim, env: {GPU: 0}}}"),
    ],
)
def test_what_is_not_measured_keeps_the_digest(load, text):
    assert load(text).digest == DIGEST


def test_a_json_protocol(load):
    data = yaml.safe_load(REACH)
    assert load(json.dumps(data, indent="\t"), "p.json").digest == DIGEST
    with pytest.raises(BadInput, match="version: put it in quotes"):
        load(json.dumps(data | {"version": 1.1}), "p.json")


def test_spelling(load):
    assert load(REACH.replace("version: 1", "version: 1.10")).version == "1.10"
    assert load(REACH + "safety: {max_delta: 1e-3}").safety == {"max_delta": 0.001}
    one, one_point = (load(REACH + f"timing: {{mode: realtime, latency_s: {n}}}") for n in ("1", "1.0"))
    assert one.digest == one_point.digest
    assert len(one.measured()["timing"]) == 9
    assert load(REACH + "safety: {max_delta: 1}").digest != load(REACH + "safety: {max_delta: 1.0}").digest


def test_a_count_that_is_hashed_differently_than_it_reads_gets_a_warning(load, caplog):
    assert load(REACH).digest == DIGEST and not caplog.text
    assert load(REACH.replace("50", "50.0")).digest != DIGEST
    assert "50.0 gives another digest than 50 would" in caplog.text


def test_a_latency_that_sync_ignores_gets_a_warning(load, caplog):
    load(REACH + "timing: {latency_s: 0.5}")
    assert "no effect in sync" in caplog.text


def test_a_terminal_that_lacks_a_letter_gets_its_escape(load):
    load(REACH + "description: Zoë")
    assert "Zo\\xeb" in hylo("bench", "show", "p.yaml", env={"PYTHONIOENCODING": "ascii"}).stdout


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]\n" for i in range(1, 30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REACH + "sed: 1", "unknown key 'sed'; did you mean 'seed'"),
        (REACH + "timing: {latency: 1}", "timing: unknown key 'latency'; did you mean 'latency_s'"),
        (REACH + "safety: {max_delt: 1}", "safety: unknown key 'max_delt'; did you mean 'max_delta'"),
        (REACH + "name: other", "line 6: the key 'name' appears twice"),
        (REACH + "seed: 010", "010 is ambiguous"),
        (REACH + "seed: 1.5", "seed: should be a valid integer"),
        (REACH + "safety: {max_delta: big}", "max_delta: should be a number or a list of numbers, not 'big'"),
        (REACH + "safety: {max_delta: .nan}", "only finite numbers"),
        (REACH + "digest: abc", "remove this line"),
        (REACH + "schema_version: hylo.protocol/v9", "schema_version"),
        (REACH + "seed: !!python/name:os.system", "not valid YAML"),
        (REACH + "seed: !!bool maybe", "maybe"),
        (REACH.replace("version: 1\n", ""), "version is missing"),
        (REACH.encode() + b"description: caf\xe9", "UTF-8"),
        (REACH.replace("name: ", "name:\xa0"), "no-break spaces"),
        ("", "found nothing"),
        ("a: [", "not valid YAML at line 1"),
        ("a: &a [*a]", "refers to the value that holds it"),
        pytest.param(BOMB, "aliases written out", id="aliases"),
        pytest.param("[" * 50_000, "nested more than", id="deep"),
        pytest.param("#" * 2**20, "the limit is", id="huge"),
    ],
)
def test_faults_name_the_file_and_the_cause(load, text, message):
    with pytest.raises(BadInput, match=rf"^p\.yaml: .*{message}"):
        load(text)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"timing": {"clock": "wall"}}, "machine's speed"),
        ({"timing": {"mode": "realtime"}}, "latency_s"),
        ({"timing": {"require_reset_confirm": True}}, "operator"),
        ({"timing": {"verdict_timeout_s": 5}}, "operator"),
        ({"benchmark": {"type": "mujoco/reach-v0", "split": "held_out"}}, "did you mean 'heldout'"),
        ({"benchmark": {"type": "mujoco/reach-v0", "params": {"heldot": 1}}}, "did you mean 'heldout'"),
        ({"benchmark": {"type": "mujoco/reach-v0", "params": {"validation": 0}}}, "needs 1 to"),
        ({"benchmark": {"type": "mujoco/reach-v0", "params": {"train": 10_001}}}, "between 0 and 10,000"),
        ({"benchmark": {"type": "mujoco/table-v0"}}, "does not go with"),
        ({"env": {"type": "mujoco.planar_reac"}}, "did you mean 'mujoco.planar_reach'"),
    ],
)
def test_what_can_be_hashed_but_not_run(fields, message, tmp_path):
    protocol = changed("mujoco-reach", **fields)
    assert protocol.digest != DIGEST
    with pytest.raises(BadInput, match=message):
        run_protocol(protocol, ik(0.3), "ik")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("split", "first", "count"),
    [("search", 30000, 40), ("search_val", 30040, 20), ("gate_r2", 30260, 20), ("heldout", 30080, 20)],
)
def test_rsi_splits(split, first, count):
    benchmark = {"type": "mujoco/reach-v0", "split": split, "params": {"protocol": "rsi"}}
    assert list(changed("mujoco-reach", benchmark=benchmark).episodes()[1]) == list(
        range(first, first + count)
    )


def test_settings_change_nothing_that_is_measured():
    settings = ["workers=3", "env.remote.env.MUJOCO_GL=egl", "env.remote.python=/p", "output_dir=2026"]
    protocol, out = apply_settings(load_protocol("libero-10"), settings)
    assert (protocol.workers, out, protocol.digest) == (3, "2026", EXPECTED["digests"]["libero-10"])
    assert protocol.env.remote.model_dump() == {
        "runtime": "libero-sim",
        "python": "/p",
        "env": {"MUJOCO_GL": "egl"},
    }


def test_list_and_show():
    lines = hylo("bench", "list").stdout.splitlines()
    assert {line.split()[0]: line.split()[2] for line in lines}.items() >= EXPECTED["digests"].items()
    shown = yaml.safe_load(hylo("bench", "show", "libero-10").stdout)
    assert next(iter(shown.items())) == ("digest", EXPECTED["digests"]["libero-10"])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
TEXT = st.text() | st.sampled_from(["1e3", "010", "09", "1:30", "no", "null", "1.10", "2026-01-01", "-.5"])
DATA = st.recursive(
    SCALARS | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12
)


@given(DATA)
def test_readers_give_back_what_was_written(data):
    assert json.dumps(parse_yaml(dump_yaml(data), "x")) == json.dumps(parse_json(json.dumps(data), "x"))


@given(st.binary(max_size=40) | st.text("{}[]:,&*!-?|>'\" \n0a<%", max_size=30))
def test_readers_answer_any_bytes_with_data_or_a_message(raw):
    for parse in (parse_json, parse_yaml):
        try:
            json.dumps(parse(raw, "file"), allow_nan=False)
        except BadInput as error:
            assert str(error).startswith("file: ")


@given(st.dictionaries(TEXT, DATA, min_size=1, max_size=4), st.randoms())
def test_a_digest_follows_values_and_not_their_order(params, random):
    def digest(params):
        return changed("mujoco-reach", env={"type": "e", "params": params}).digest

    items = list(params.items())
    assert digest(dict(random.sample(items, len(items)))) == digest(params)
    assert digest(params | {items[0][0]: [items[0][1]]}) != digest(params)
