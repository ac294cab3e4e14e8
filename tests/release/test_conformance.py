"""The format's expected values, episode by episode."""

import numpy as np
import pytest

from hylo.bench import list_protocols, run_protocol
from hylo.core.digest import digest
from support import EXPECTED, assert_matches, changed, double, ik

# These have no published value, but cards depend on them.
OUR_DIGESTS = {
    "libero-goal": "69f038b5ebe6bcc5",
    "libero-object": "c81e9c65caa1e646",
    "libero-spatial": "e66c1707b9f1c6b8",
    "metaworld-10": "0632e03eb06a0869",
    "metaworld-50": "01f9798885d1a90e",
    "metaworld-10-camera": "2c5b22556ed3e4e7",
    "pusht": "4856f2d468937e49",
    "ant": "c1aa2b229e22a20e",
    "halfcheetah": "6007c6b69b9b8e54",
    "hopper": "6ba42bbc602288e6",
    "humanoid": "ab800a494ecc2ae7",
    "walker2d": "525f18dc8a27647c",
}


def test_digests_of_the_built_in_protocols():
    assert {protocol.name: protocol.digest for protocol in list_protocols()} == EXPECTED[
        "digests"
    ] | OUR_DIGESTS


@pytest.mark.parametrize(
    ("case", "policy"),
    [
        ("ik-0.3", ik(0.3)),
        ("ik-0.3", double("RepeatedIK", kp=0.3)),
        ("ik-0.05", ik(0.05)),
        ("ik-0.025", ik(0.025)),
        ("ik-0.3-limited", ik(0.3)),
        ("realtime-16", double("RepeatedIK", chunk=16)),
        ("realtime-30", double("RepeatedIK", chunk=30)),
    ],
)
def test_reach_runs(case, policy):
    expected = EXPECTED["runs"][case]
    card, _ = run_protocol(changed(expected["protocol"], safety=expected["safety"]), policy, case)
    assert_matches(card, case)


def test_realtime_in_blocks_gives_the_episodes_of_one_at_a_time():
    from hylo.policies.baselines import PlanarIK

    class Chunked(PlanarIK):
        def act_batch(self, obs):
            return np.repeat(super().act_batch(obs)[:, None], 16, axis=1)

    assert_matches(run_protocol("mujoco-reach-realtime", Chunked(0.05), "chunked")[0], "realtime-16")


def test_published_mean_steps_on_the_validation_split():
    card, _ = run_protocol(changed("mujoco-reach", benchmark={"type": "mujoco/reach-v0"}), ik(0.3), "ik")
    assert card.metrics["steps_mean"] == 35.25


def test_config_digest_and_start(tmp_path):
    card, _ = run_protocol("mujoco-reach", ik(0.3), "ik-0.3")
    assert card.config_digest == "bc8f9158131a118b"
    trace = np.load(tmp_path / card.run_dir / "traces" / "000001.npz")
    for key, start in EXPECTED["starts"]["mujoco/planar_reach_random#20000"].items():
        assert trace[f"state.{key}"][0] == pytest.approx(start, abs=1e-15)


def test_published_digest_of_an_experiment():
    fields = changed("mujoco-reach", benchmark={"type": "mujoco/reach-v0"}, trace={}).measured()
    del fields["version"]
    experiment = fields | {"schema_version": "hylo.experiment/v0.1", "agent": ik(0.3), "tags": []}
    assert digest(experiment) == "2342f91d706e83e9"
