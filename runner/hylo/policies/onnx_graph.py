"""What an ONNX file may hold. It is not inert data: a tensor can name a file, and a node a library."""

from collections.abc import Iterator
from typing import Any

from hylo.core.errors import BadInput, listed

_STANDARD = {"", "ai.onnx", "ai.onnx.ml"}
_RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def check_graph(content: bytes) -> None:
    """Refuse a model that is not whole in this one file, or that could not repeat its actions."""
    import onnx

    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:  # protobuf's own kinds
        raise BadInput(f"this is no ONNX model ({error!s:.200})") from None
    own = {(function.domain, function.name) for function in model.functions}
    custom, random = set(), set()
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise BadInput(
                "it keeps weights as external data, in other files. Save it as one file: "
                "torch.onnx.export(..., external_data=False)"
            )
        if isinstance(part, onnx.NodeProto) and (part.domain, part.op_type) not in own:
            if part.domain not in _STANDARD:
                custom.add(f"{part.domain}.{part.op_type}"[:100])
            elif part.op_type in _RANDOM:
                random.add(part.op_type)
    if custom:
        raise BadInput(f"it uses custom operators ({listed(sorted(custom))}); export it with ONNX's own")
    if random:
        raise BadInput(
            f"it draws its own random numbers ({listed(sorted(random))}), so no run of it could be repeated. "
            "Give it an input called `noise` instead"
        )


def _parts(model: Any) -> Iterator[Any]:
    """Every message in it, so that no subgraph, function or attribute is missed."""
    todo = [model]
    while todo:
        yield (message := todo.pop())
        for field, value in message.ListFields():
            if field.message_type is not None:
                todo += [value] if hasattr(value, "ListFields") else value
