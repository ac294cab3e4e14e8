"""The episode loop inside a runtime that holds both the simulator and the policy. Imports only NumPy."""

from types import SimpleNamespace
from typing import Any

from hylo.core.environment import Description
from hylo.core.refs import import_ref
from hylo.engine.blocks import Block
from hylo.engine.loop import Rules, run_block
from hylo.engine.shield import Shield
from hylo.engine.time_spent import TimeSpent
from hylo.runtimes.host import Host
from hylo.runtimes.pulse import Pulse


def play(
    host: Host, block: list[Any], description: Description, rules: dict[str, Any], pulse: str
) -> list[Any]:
    """A block's records, trace and time. `rules` holds the protocol's checked settings as plain data."""
    guards = [import_ref(ref, builtin=True)[0](**params) for ref, params in rules["guards"]]
    shield = Shield(guards, rules["clip_tolerance"], description)
    timing: Any = SimpleNamespace(**rules["timing"])
    tracing: Any = SimpleNamespace(**rules["tracing"])
    env, spent = Pulse(pulse).watching(host.env), TimeSpent()
    records, table = run_block(
        env,
        host.acting,
        Block(*block),
        Rules(description, shield, timing, tracing, rules["seed"], rules["task_index"]),
        spent,
    )
    return [list(map(list, records)), table, spent.numbers()]
