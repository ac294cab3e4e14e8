"""The peers' venvs, and protocols and specs for the tests of runtimes."""

from hylo.bench import Protocol
from support import DOUBLES, RUNTIMES, SUPPORT, require

FAR_DOUBLES = SUPPORT / "runtime_doubles.py"


def peer_python(name):
    python = RUNTIMES / name / "bin" / "python"
    require((RUNTIMES / name / "pins").exists(), f"the test runtime {name}")
    return str(python)


def remote(ref, params=None, **where):
    return {"type": "remote", "params": {"ref": ref, "params": params or {}, **where}}


def point(env=None, seeds=3, steps=6, **fields):
    return Protocol.model_validate(
        {
            "name": "point",
            "version": "1",
            "benchmark": {"type": f"{DOUBLES}:PointBenchmark", "params": {"seeds": seeds, "steps": steps}},
            "env": env or {"type": f"{DOUBLES}:Point", "params": {"goal": 3}},
        }
        | fields
    )


def played(card):
    """What a card says of its episodes, whichever spec ran them."""
    evidence = card.code["evidence"]
    return card.protocol_digest, card.episodes, [evidence[key] for key in ("steps", "starts", "chunks")]


def gym_protocol(env=None, **benchmark):
    """A protocol on gym_doubles.Slider, with some params replaced."""
    params = {"module": "support.gym_doubles", "success_key": "is_success", "seed_kwarg": "seed"} | (
        env or {}
    )
    tasks = {"tasks": ["Slider-v0"], "max_steps": 12, "heldout": 2} | benchmark
    return point(
        {"type": "gymnasium", "params": params},
        benchmark={"type": "gymnasium", "split": "heldout", "params": tasks},
    )
