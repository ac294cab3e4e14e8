from hylo.bench import Task

STARTS = {"validation": range(4), "gate": range(4, 12), "heldout": range(12, 20)}


class PuckTasks:
    def __init__(self, protocol="standard"):
        pass

    def tasks(self):
        return [Task("puck/hole", max_steps=30)]

    def seeds(self, split):
        if split not in STARTS:
            raise ValueError(f"there is no split {split}")
        return STARTS[split]
