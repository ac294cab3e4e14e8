"""The table scene and its two policies."""

import numpy as np
import pytest

from hylo.bench import run_protocol
from hylo.core.errors import BadInput
from hylo.envs.arm.table import COLOURS
from hylo.store.runfolder import RunFolder
from support import EXPECTED, assert_matches, changed, measured
from support.doubles import ik_action


class FirstPad:
    def __init__(self, kp):
        self.kp = kp

    def act(self, obs):
        if obs.step == 0:
            self.pad = obs.state["obj_pos"][0]
        return ik_action({"qpos": obs.state["qpos"], "target_pos": self.pad}, self.kp)


def table(seeds=20):
    benchmark = {"type": "mujoco/table-v0", "split": "validation", "params": {"validation": seeds}}
    return changed("mujoco-table", name="table", benchmark=benchmark)


def traces(policy, protocol):
    card, _ = run_protocol(protocol, policy, "traced")
    return list(RunFolder.open(card.run_dir).traces())


def test_conformance_and_start():
    card, _ = run_protocol("mujoco-table", FirstPad(0.3), "pad-0")
    assert_matches(card, "table-pad-0")
    start = EXPECTED["starts"]["mujoco/table_direct#20000"]
    record, trace = RunFolder.open(card.run_dir).trace("mujoco/table_direct#20000")
    assert record.instruction == start["instruction"]
    assert trace["state.qpos"][0] == pytest.approx(start["qpos"], abs=1e-15)
    assert trace["state.obj_pos"][0] == pytest.approx(np.array(start["obj_pos"]), abs=1e-15)
    assert trace["state.obj_rgb"][0].tolist() == [list(COLOURS[name][0]) for name in start["colours"]]
    assert set(trace["privileged.target_pad"]) == {start["target_pad"]}


def test_the_pads_fade_after_five_steps_but_stay_in_the_hidden_state():
    for _, trace in traces("baseline.random", table(2)):
        assert trace["state.objects_visible"][:, 0].nonzero()[0].tolist() == [0, 1, 2, 3, 4]
        for seen, hidden in (("obj_pos", "pad_pos"), ("obj_rgb", "pad_rgb")):
            assert (trace[f"privileged.{hidden}"] == trace[f"state.{seen}"][4]).all()
            assert not trace[f"state.{seen}"][5:].any()


def test_nearest_object_holds_once_it_sees_nothing_and_only_the_push_moves_it():
    for record, trace in traces("baseline.nearest_object", table(3)):
        assert np.abs(trace["proposed"][:5]).sum(axis=1).all()
        assert not trace["proposed"][5:-1].any()
        moves = np.diff(trace["privileged.joint_targets"], axis=0)
        assert moves[12] == pytest.approx([0.6, -0.6] if "push" in record.key else [0, 0])
        assert not moves[13:].any()


def test_object_reach_goes_to_the_named_pad_or_else_to_the_nearest():
    named = set()
    for record, trace in traces("composable.object_reach", table(40)):
        pads, tips = trace["privileged.pad_pos"][0], trace["state.tip_pos"]
        target = trace["privileged.target_pad"][0]
        goal = np.linalg.norm(pads - tips[0], axis=1).argmin() if "indirect" in record.key else target
        toward = ik_action({"qpos": trace["state.qpos"][-2], "target_pos": pads[goal]}, 0.3)
        assert trace["proposed"][-2] == pytest.approx(toward)
        named.add(tuple(trace["privileged.pad_rgb"][0, goal]))
    assert len(named) == len(COLOURS)


@pytest.mark.parametrize("policy", ["composable.object_reach", "baseline.nearest_object"])
def test_blocks_give_the_episodes_of_one_at_a_time(policy, monkeypatch):
    together, _ = run_protocol(table(4), policy, "p")
    for name in ("ObjectReach", "NearestObject"):
        monkeypatch.setattr(f"hylo.policies.table.{name}.block_size", 1, raising=False)
    assert measured(run_protocol(table(4), policy, "p")[0]) == measured(together)


def test_the_table_policies_refuse_another_scene():
    with pytest.raises(BadInput, match="it needs the state obj_pos"):
        run_protocol("mujoco-reach", "composable.object_reach", "p")
