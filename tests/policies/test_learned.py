"""The five learned families with their shipped weights, and the weights file."""

import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import run_protocol
from hylo.core.errors import BadInput
from hylo.core.plugins import load_policy
from support import SHIPPED, measured, validation

FAMILIES = ["knn", "bc", "flow", "tokens", "mpc"]


def learned(family, **params):
    return {"type": f"policy.{family}", "params": params}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_shipped_weights_reach_and_are_named_in_the_card(family):
    card, _ = run_protocol(validation(10), learned(family), family)
    assert card.metrics["n_scored"] == 20
    assert card.metrics["success_mean"] >= 0.7
    assert card.metrics["safety_interventions_mean"] == 0
    shipped = SHIPPED / f"{family}.npz"
    assert card.evidence.artifacts == {shipped.name: hashlib.sha256(shipped.read_bytes()).hexdigest()}


@pytest.mark.parametrize("family", FAMILIES)
def test_blocks_give_the_episodes_of_one_at_a_time(family, monkeypatch):
    together, _ = run_protocol(validation(3), learned(family), family)
    monkeypatch.setattr("hylo.policies.learned.base.Learned.block_size", 1, raising=False)
    assert measured(run_protocol(validation(3), learned(family), family)[0]) == measured(together)


@pytest.mark.parametrize("family", FAMILIES)
def test_only_the_sampling_families_follow_the_protocols_seed(family):
    first, second = (run_protocol(validation(1, seed=seed), learned(family), "p")[0] for seed in (0, 1))
    assert (first.evidence.chunks == second.evidence.chunks) == (family in ("knn", "bc"))


@pytest.mark.parametrize("family", ["knn", "bc", "flow", "tokens"])
def test_chunks_outlast_the_latency_so_that_the_arm_holds_only_at_the_start(family):
    card, _ = run_protocol(validation(2, "mujoco-reach-realtime"), learned(family), family)
    assert card.metrics["holds_mean"] == 10


def test_another_scene_is_refused():
    with pytest.raises(BadInput, match="it needs the state target_pos"):
        run_protocol("mujoco-table", "policy.bc", "p")


@pytest.mark.parametrize(
    ("family", "param"),
    [("knn", "k"), ("flow", "flow_steps"), ("mpc", "horizon"), ("mpc", "n_samples"), ("mpc", "iterations")],
)
def test_params_that_cost_time_have_limits(family, param):
    with pytest.raises(BadInput, match=f"params.{param}: should be less"):
        load_policy(learned(family, **{param: 10**6}))


class Pickled:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"family": "flow"}, "family is 'flow', not 'bc'"),
        ({"schema_version": "hylo.weights/v9"}, "schema_version is 'hylo.weights/v9'"),
        ({"schema_version": None}, "schema_version is missing"),
        ({"bias.1": None}, "bias.1 is missing"),
        ({"weight.0": np.zeros((3, 128))}, r"weight.0 has the shape \(3, 128\), not \(7, N\)"),
        ({"weight.0": np.zeros((7, 5000))}, "5,000 units"),
        ({"weight.3": None}, r"weight.2 has the shape \(128, 128\), not \(128, 48\)"),
        ({"bias.0": np.full(128, np.nan)}, "bias.0 must hold finite"),
        ({"bias.0": np.full(128, "x")}, "bias.0 must hold finite"),
        ({"bias.0": np.array([Pickled()])}, "no readable weights file"),
        ({"padding": np.zeros(2**25, np.uint8)}, "bytes unpacked"),
    ],
)
def test_faulty_weights_are_refused_by_name(change, message):
    arrays = dict(np.load(SHIPPED / "bc.npz")) | change
    np.savez_compressed("mine.npz", **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(BadInput, match=f"mine.npz: .*{message}.*hylo bench train bc"):
        load_policy(learned("bc", path="mine.npz"))
    assert not Path("unpickled").exists()


def test_an_array_that_claims_to_be_huge_is_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with zipfile.ZipFile("mine.npz", "w") as archive:
        archive.writestr("weight.0.npy", header.getvalue())
    with pytest.raises(BadInput, match="no readable weights file"):
        load_policy(learned("bc", path="mine.npz"))


def test_weights_saved_again_by_numpy_give_the_same_episodes():
    arrays = dict(reversed(list(np.load(SHIPPED / "bc.npz").items())))
    np.savez("mine.npz", **{k: v.astype(">f8") if v.dtype.kind == "f" else v for k, v in arrays.items()})
    ours, theirs = (run_protocol(validation(1), learned("bc", path=p), "p")[0] for p in (None, "mine.npz"))
    assert ours.evidence.chunks == theirs.evidence.chunks
    assert list(theirs.evidence.artifacts) == ["mine.npz"]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("weights") / "damaged.npz"


@given(at=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_is_refused_or_reads_as_before(scratch, at, cut):
    from hylo.policies.learned.store import Weights

    content = bytearray((SHIPPED / "mpc.npz").read_bytes())
    place = int(at * len(content))
    content[place] ^= 0xFF
    scratch.write_bytes(content[:place] if cut else content)
    try:
        read = Weights("mpc", str(scratch)).take("weight.1", None, None)
    except BadInput as error:
        assert "damaged.npz" in str(error)
    else:
        assert (read == np.load(SHIPPED / "mpc.npz")["weight.1"]).all()
