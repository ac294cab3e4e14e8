"""Before a run: whether a server answers episodes that are in flight together as it answers each alone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault, PolicyFault
from hylo.core.policy import Acting, Batch, Episode
from hylo.core.sample import MATERIAL, Sample, copied
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.simulator import LoadedEnvironment

_TURNS = 8


def keeps_apart(simulator: LoadedEnvironment, lanes: Sequence[Acting], job: Job) -> bool | str | None:
    """None if nothing can tell, and the fault if the server does not take all connections at once."""
    # Two tasks, since the first may have one goal for all its episodes.
    seeds, half = job.seeds[: len(lanes)], min(len(job.seeds), len(lanes)) // 2
    parts = [(job.tasks[-1], seeds[half:]), (job.tasks[0], seeds[:half])]
    scripts = [
        one for task, own in parts if own for one in _scripts(simulator, lanes[0], Block(0, task, own))
    ]
    try:
        for script in scripts:
            script.answers = _alone(lanes[0], script)
    except (InfraFault, PolicyFault):  # an error is no answer, and the run shows its own
        return None
    # A policy that only now and then explores does not differ together every time, and never alone.
    for _ in range(_TURNS if scripts else 0):
        try:
            if all(map(_repeats, scripts, _together(lanes, scripts))):
                return True
            if not all(_repeats(script, _alone(lanes[0], script)) for script in scripts):
                return None
        except (InfraFault, PolicyFault) as fault:
            return str(fault).partition(". ")[0]
    return False if scripts else None


class _Listener:
    """Notes how a block begins, and ends it there."""

    def __init__(self, like: Acting) -> None:
        self.policy, self.needs_images, self.privileged = None, like.needs_images, like.privileged
        self.starts: list[tuple[Episode, Batch]] = []

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes

    def act_batch(self, obs: Batch) -> Floats:
        for place, row in enumerate(obs.rows.tolist()):
            call = copied(obs, slice(place, place + 1))
            self.starts.append((self._episodes[row], replace(call, rows=call.rows * 0)))
        raise PolicyFault("only its start was wanted")


def _scripts(simulator: LoadedEnvironment, like: Acting, block: Block) -> list[Sample]:
    """Three calls for each episode: its own start, its neighbour's, and its own again."""
    simulator.run(listener := _Listener(like), block)
    starts = listener.starts
    return [
        Sample(
            [episode],
            [replace(call, step=step, time=step / episode.hz) for step, call in enumerate((own, other, own))],
        )
        for (episode, own), (_, other) in zip(starts, [*starts[1:], *starts[:1]], strict=True)
    ]


def _alone(lane: Acting, script: Sample) -> list[Floats]:
    lane.reset_batch([replace(one) for one in script.episodes])
    return [lane.act_batch(copied(call)) for call in script.calls]


def _together(lanes: Sequence[Acting], scripts: Sequence[Sample]) -> list[tuple[Floats, ...]]:
    """Each round's calls go out at once, so that they meet in the server's batches and buffers."""
    pairs = list(zip(lanes, scripts, strict=False))
    for lane, script in pairs:
        lane.reset_batch([replace(one) for one in script.episodes])
    with ThreadPoolExecutor(len(pairs)) as threads:
        rounds = []
        for place in range(len(scripts[0].calls)):
            calls = [threads.submit(lane.act_batch, copied(script.calls[place])) for lane, script in pairs]
            rounds.append([call.result() for call in calls])
    return list(zip(*rounds, strict=True))


def _repeats(script: Sample, answers: Sequence[Floats]) -> bool:
    return max(script.gaps_to(answers)) <= MATERIAL
