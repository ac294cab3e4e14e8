"""Writing an ONNX model in the form to submit, from anyone's own, an agent or a learned reference policy."""

import hashlib
import logging
import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypedDict

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy
from hylo.catalogue.protocol import ProtocolLike
from hylo.core.errors import BadArgument, BadInput
from hylo.core.files import embedded_path, write_atomic
from hylo.core.plugins import Spec, load_policy, policy_traits, registered
from hylo.store.models import MAX_BYTES

_log = logging.getLogger(__name__)


class Exported(TypedDict):
    """The `model` that was written, its `sha256`, and its size in `bytes`."""

    model: str
    sha256: str
    bytes: int


def export_policy(
    policy: Any, out: str | os.PathLike[str], *, protocol: ProtocolLike | None = None
) -> Exported:
    """Write an ONNX model in the form to submit: one file, with its tasks, and without your source's paths.

    Args:
        policy: an ONNX file or a Stable-Baselines3 agent's .zip, or the spec of either or of a learned
            reference policy. An ONNX spec's params go into the model, which then runs without them.
        out: the model's file, which ends with `.onnx`.
        protocol: the protocol whose tasks the model learned, in the order in which its input `task` counts
            them. A model that lists its tasks already, or a reference policy, needs none.

    Returns:
        What `hylo bench export` prints.
    """
    if (path := Path(out)).suffix.lower() != ".onnx":
        raise BadArgument(f"out must end with .onnx, by which `run` knows a model, not {path.name!r}")
    spec = _exportable(read_policy(policy))
    if find_spec("onnx") is None:
        raise BadInput("exporting needs ONNX; install this project with its extra `onnx`")
    tasks = None if protocol is None else load_protocol(protocol).task_ids()
    with closing(load_policy(spec)) as loaded:
        content = loaded.policy.to_onnx(tasks)
        cautions = [] if tasks else loaded.cautions
    write_atomic(path, content)
    for caution in cautions:
        _log.warning("%s", caution)
    if found := embedded_path(content):
        _log.warning("%s still holds the path %s, in a name or a constant of its graph.", path, found)
    if len(content) > MAX_BYTES:
        _log.warning("%s can be run, but `submit` takes models of at most %d MiB.", path, MAX_BYTES >> 20)
    return {"model": str(path), "sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}


def _exportable(spec: Any) -> Spec:
    kind = spec.type if isinstance(spec, Spec) else type(spec).__name__
    if not isinstance(spec, Spec) or not (
        policy_traits(kind).weights_param or policy_traits(kind).exportable
    ):
        way = (
            "Export the policy inside it, and wrap the model in the same way"
            if policy_traits(kind).wraps
            else "For a network of your own, use its framework's exporter: see the manual's page ONNX models"
        )
        traits = {name: policy_traits(name) for name in sorted(registered("policy"))}
        families = [name for name, its in traits.items() if its.weights_param and not its.model_file]
        raise BadInput(
            f"{kind} cannot be exported; only these can: {', '.join(families)}, AGENT.zip and FILE.onnx. "
            f"{way}"
        )
    if spec.params.get("sandbox"):
        raise BadInput("params.sandbox: a model cannot be exported from the sandbox; leave that out")
    return spec
