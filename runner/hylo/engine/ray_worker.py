"""Workers as Ray actors. Blocks and their traces travel through Ray, so no disk is shared."""

import logging
import os
import signal
import site
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from hylo.core.errors import BadArgument, BadInput, InfraFault, PolicyFault, WorkerLost
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.runner import BlockResult, BlockRunner, LoadReport
from hylo.engine.source_bundle import SourceBundle
from hylo.engine.workers import CLOSE_SECONDS, SetUp, Worker
from hylo.runtimes.pulse import Pulse

PROBE_SECONDS = 15

_log = logging.getLogger(__name__)


@contextmanager
def ray_workers(
    address: str | None, cpus: float | None, gpus: float | None
) -> Iterator[Callable[[], Worker]]:
    """Connect to the cluster at `address`, or start one on loopback, and give a way to make its workers."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps Ray on loopback
    try:
        ray: Any = import_module("ray")
    except ImportError:
        raise BadArgument("executor ray needs Ray; install this project with its extra `ray`") from None

    with ExitStack() as stack:
        home = None
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            home = _connect(ray, address)
        needs = {"CPU": 1 if cpus is None else cpus, "GPU": gpus or 0}
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
            lack = f"no node has {needs['CPU']:g} CPUs and {needs['GPU']:g} GPUs for a worker"
            if address is None:
                raise BadInput(f"{lack}; lower --cpus-per-worker or --gpus-per-worker")
            _log.warning("So far %s; waiting for the cluster to grow.", lack)
        actor = ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], enable_task_events=False)(_Actor)
        yield lambda: _RayWorker(ray, actor.remote(home))


def _connect(ray: Any, address: str | None) -> str | None:
    """Returns the home folder that workers must be given back, if the cluster was started without it."""
    options = {"logging_level": logging.ERROR}
    handler = signal.getsignal(signal.SIGTERM)
    try:
        if address is not None:
            ray.init(address, **options)
            return None
        with patch.dict(os.environ, HOME=_stand_in_home().name, PYTHONUSERBASE=site.getuserbase()):
            ray.init("local", include_dashboard=False, **options)
        return str(Path.home())
    except (ConnectionError, ValueError) as error:
        raise BadArgument(f"address {address}: cannot reach a Ray cluster there ({error})") from None
    finally:
        if signal.getsignal(signal.SIGTERM) != handler:  # Ray's own would skip the note on how to resume
            signal.signal(signal.SIGTERM, handler)


@cache  # Ray keeps its token there, for all the clusters that one process starts
def _stand_in_home() -> tempfile.TemporaryDirectory[str]:
    """Without this file in its home folder, a head node asks the clouds' metadata addresses where it runs."""
    home = tempfile.TemporaryDirectory(prefix="hylo-")
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
    return home


class _RayWorker:
    depth = 1

    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor
        self._place = actor.place.remote()

    def set_up(self, method: SetUp, job: Job, *policy: Any) -> Future[LoadReport]:
        return _unwrapped(self._actor.set_up.remote(method, SourceBundle(job, *policy)))

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        return self.call("play", block, lost)

    def call(self, method: str, *args: Any) -> Future[Any]:
        return _unwrapped(self._actor.call.remote(method, *args))

    def fault(self, error: BaseException) -> Exception | None:
        errors = self._ray.exceptions
        if not isinstance(error, errors.RayError) or isinstance(error, errors.RayTaskError):
            return None
        simulating = None if getattr(error, "preempted", False) else self._was_simulating()
        if simulating is None:
            return WorkerLost("a node of the cluster was lost")
        if simulating:
            return InfraFault("the simulator's process died", kind="died")
        if isinstance(error, errors.OutOfMemoryError):
            return PolicyFault("the policy's process died of SIGKILL, for lack of memory", kind="killed")
        return PolicyFault("the policy's process died", kind="died")

    def _was_simulating(self) -> bool | None:
        """A dead actor looks the same whoever killed it, so ask its node. None if that is gone too."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        time.sleep(1)  # a node that is shutting down ends its workers first
        try:
            node, pulse = self._ray.get(self._place, timeout=1)
            there = NodeAffinitySchedulingStrategy(node, soft=False)
            probe = self._ray.remote(num_cpus=0, max_retries=0, scheduling_strategy=there)(_last_pulse)
            return bool(self._ray.get(probe.remote(pulse), timeout=PROBE_SECONDS))
        except self._ray.exceptions.RayError:
            return None

    def stop(self, gently: bool) -> None:
        if gently:
            with suppress(self._ray.exceptions.RayError):
                self._ray.get(self._actor.close.remote(), timeout=CLOSE_SECONDS)
        self._ray.kill(self._actor)


def _last_pulse(path: str) -> bool:
    (pulse := Pulse(path)).remove()
    return pulse.simulating


def _unwrapped(reference: Any) -> Future[Any]:
    """A future of an actor's call, which raises our own faults without Ray's traceback around them."""
    outer: Future[Any] = Future()

    def settle(inner: Future[Any]) -> None:
        if (error := inner.exception()) is None:
            outer.set_result(inner.result())
        else:
            cause = getattr(error, "cause", None)
            outer.set_exception(cause if isinstance(cause, BadInput) else error)

    reference.future().add_done_callback(settle)
    return outer


class _Actor:
    def __init__(self, home: str | None) -> None:
        if home:
            os.environ["HOME"] = home
        self._opened, self._pulse = ExitStack(), Pulse()
        self._opened.callback(self._pulse.remove)
        self._runner = BlockRunner(self._pulse)

    def place(self) -> tuple[str, str]:
        import ray

        return str(ray.get_runtime_context().get_node_id()), self._pulse.path

    def set_up(self, method: SetUp, bundle: SourceBundle) -> Any:
        folder = self._opened.enter_context(tempfile.TemporaryDirectory(prefix="hylo-"))
        return self.call(method, *bundle.unpack(Path(folder)))

    def call(self, method: str, *args: Any) -> Any:
        return getattr(self._runner, method)(*args)

    def close(self) -> None:
        with self._opened:
            self._runner.close()
