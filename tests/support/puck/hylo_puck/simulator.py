import numpy as np
import puck_physics  # only the runtime has it

from hylo.bench import RUNNING, SUCCESS, ActionSpace, Description, Frame

from . import rink


class Puck:
    def describe(self, task):
        space, packages = ActionSpace((-1.0, -1.0), (1.0, 1.0)), {"puck-physics": puck_physics.VERSION}
        return Description(space, 10.0, {"puck": (2,)}, block_size=8, packages=packages)

    def reset(self, task, seeds, render):
        self.puck = np.array([np.random.default_rng(seed).uniform(60, 180, 2) for seed in seeds])
        return Frame({"puck": self.puck.copy()}, np.full(len(seeds), RUNNING)), ["sink it"] * len(seeds)

    def step(self, rows, actions, render):
        self.puck[rows] = puck_physics.slide(self.puck[rows], rink.SPEED * actions)
        sunk = np.hypot(*self.puck[rows].T) < rink.HOLE_RADIUS
        return Frame({"puck": self.puck[rows]}, np.where(sunk, SUCCESS, RUNNING))

    def close(self):
        pass
