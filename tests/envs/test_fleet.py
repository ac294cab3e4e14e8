"""Arms that are stepped together move exactly as they do alone."""

import numpy as np
import pytest

from hylo.core.environment import DIVERGED
from hylo.envs.arm.physics import ELBOW_LIMIT, Arms, arm_xml


@pytest.mark.parametrize("gravity", [True, False])
def test_a_block_is_bit_identical_at_the_elbows_limit_and_beside_a_diverged_arm(gravity):
    rng, xml = np.random.default_rng(0), arm_xml((0.022, 0.019), gravity)
    starts = rng.uniform(-2.7, 2.7, (20, 2))
    actions = (rng.normal(0, 0.5, (40, 20, 2)) + np.sign(starts)).clip(-1, 1)
    starts[3] = 1e11

    def play(arms, which):
        arms.reset(starts[which])
        frames = []
        for step, action in enumerate(actions[:, which]):
            state = arms.step(np.arange(len(action)), action, (0.6, -0.6) if step == 12 else None)
            frames.append(np.column_stack([*state.values(), arms.outcomes([0] * len(action))]))
        return np.array(frames)

    arms = Arms(xml)
    together = play(arms, slice(None))
    alone = np.concatenate([play(arms, slice(i, i + 1)) for i in range(20)], axis=1)
    together[1:, 3] = alone[1:, 3] = 0  # a diverged episode is over
    assert together.tobytes() == alone.tobytes()
    assert np.flatnonzero(together[0, :, -1] == DIVERGED).tolist() == [3]
    assert 0 < (np.abs(together[:, :, 1]) > ELBOW_LIMIT).any(axis=0).sum() < 20
