"""Which of a model's weights its checkpoint did not fill.

LeRobot's loaders rename weights, and some catch every error and go on. So this goes by the numbers alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import SafetensorError, safe_open

from hylo.core.errors import BadInput

_SAMPLES = 64  # of each tensor's numbers
_PEFT_WRAPPER = re.compile(r"\.(?:base_layer|original_module)\b")


def open_files(folders: Iterable[Path]) -> list[Any]:
    """Their safetensors files. Raises BadInput for one that is cut short."""
    files = []
    for path in (path for folder in folders for path in sorted(folder.rglob("*.safetensors"))):
        try:
            files.append(safe_open(path, "pt"))
        except (SafetensorError, OSError) as error:
            raise BadInput(
                f"params.path: {path} is cut short or damaged ({error}). Copy or download it again"
            ) from None
    return files


class InitialWeights:
    """Keeps a sample of each weight as the model's constructor left it."""

    @contextmanager
    def watching(self, kind: Any) -> Iterator[None]:
        construct = kind.__init__

        @wraps(construct)
        def noting(model: Any, *args: Any, **kwargs: Any) -> None:
            construct(model, *args, **kwargs)
            self._model = model
            self._first = {name: _sample(t) for name, t in _weights(model).items() if not t.is_meta}

        with patch.object(kind, "__init__", noting):
            yield

    def unfilled(self, files: list[Any]) -> list[str]:
        """Those that loading left as they were, unless the files hold these very numbers for them."""
        weights = _weights(self._model)
        stored = [(key, file) for file in files for key in file.keys()]  # noqa: SIM118 (it is no dict)
        by_shape, tied = defaultdict(list), defaultdict(list)
        for key, file in stored:
            by_shape[tuple(file.get_slice(key).get_shape())].append((key, file))
        for name, tensor in weights.items():
            tied[tensor.data_ptr(), tensor.shape].append(name)

        def is_filled(names: list[str]) -> bool:
            now = _sample(tensor := weights[names[0]])
            if names[0] in self._first and not _same(self._first[names[0]], now):
                return True
            keys = by_shape[tuple(tensor.shape)]
            own = [(key, file) for key, file in keys if key in names]
            renamed = [(key, file) for key, file in keys if key not in weights]
            return any(_same(_sample(file.get_tensor(key)), now) for key, file in own + renamed)

        return [names[0] for names in tied.values() if not is_filled(names)]


def _weights(model: Any) -> dict[str, Any]:
    return {
        _PEFT_WRAPPER.sub("", name): tensor
        for name, tensor in model.state_dict().items()
        if torch.is_tensor(tensor) and tensor.is_floating_point() and tensor.numel()
    }


def _sample(tensor: Any) -> Any:
    return tensor.flatten()[:: max(tensor.numel() // _SAMPLES, 1) | 1].to("cpu", copy=True)


def _same(earlier: Any, now: Any) -> bool:
    """A model may have changed its precision since."""
    return bool(
        earlier.shape == now.shape and torch.allclose(earlier.to(now.dtype), now, 0, 0, equal_nan=True)
    )
