import numpy as np

from hylo.core.environment import ActionSpace, Description, Frame, Task


class Tasks:
    def tasks(self):
        return [Task("walk", 5)]

    def seeds(self, split):
        return range(2)


class Line:
    def describe(self, task):
        return Description(ActionSpace((-1.0,), (1.0,)), 10.0, {"x": (1,)})

    def reset(self, task, seeds, render):
        self.x = -np.array([seeds], float)
        return Frame({"x": self.x}, np.zeros(1, np.int8)), ["walk right"]

    def step(self, rows, actions, render):
        self.x = self.x + actions
        return Frame({"x": self.x}, (self.x[0] >= 1).astype(np.int8))

    def close(self):
        pass
