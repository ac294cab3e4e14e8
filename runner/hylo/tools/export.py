"""Writing a learned reference policy as an ONNX model, so that a card with your own weights is re-run too."""

import hashlib
import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy
from hylo.catalogue.protocol import ProtocolLike
from hylo.core.errors import BadArgument, BadInput
from hylo.core.files import write_atomic
from hylo.core.plugins import Spec, load_policy, policy_traits, registered


def export_policy(
    policy: Any, out: str | os.PathLike[str], *, protocol: ProtocolLike | None = None
) -> dict[str, Any]:
    """Write one of the learned reference policies, with its shipped weights or yours, as an ONNX model.

    Args:
        policy: its spec: a type, JSON text, a mapping or a file.
        out: the model's file, which ends with `.onnx`.
        protocol: for a policy that is told its task, the protocol that the model is for; by default the
            one whose tasks it learned.

    Returns:
        What `hylo bench export` prints: the `model`, its `sha256` and its size in `bytes`.
    """
    if (path := Path(out)).suffix.lower() != ".onnx":
        raise BadArgument(f"out must end with .onnx, by which `run` knows a model, not {path.name!r}")
    spec = read_policy(policy)
    if not isinstance(spec, Spec) or not _is_learned(spec.type):
        kind = spec.type if isinstance(spec, Spec) else type(spec).__name__
        way = (
            "Export the policy inside it, and wrap the model in the same way"
            if policy_traits(kind).wraps
            else "For a network of your own, use its framework's exporter: see the manual's page ONNX models"
        )
        families = ", ".join(sorted(filter(_is_learned, registered("policy"))))
        raise BadInput(f"{kind} cannot be exported; only these can: {families}. {way}")
    if find_spec("onnx") is None:
        raise BadInput("exporting needs ONNX; install this project with its extra `onnx`")
    tasks = None if protocol is None else [task.id for task in load_protocol(protocol).episodes()[0]]
    with closing(load_policy(spec)) as loaded:
        content = loaded.policy.to_onnx(tasks)
    write_atomic(path, content)
    return {"model": str(path), "sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}


def _is_learned(kind: str) -> bool:
    traits = policy_traits(kind)
    return traits.weights_param is not None and not traits.model_file
