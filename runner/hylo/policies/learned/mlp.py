"""A multilayer perceptron with ReLU, and its training by Adam."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import Arrays
from hylo.policies.learned.store import Weights

Array = NDArray[Any]
Loss = Callable[[Array, Array], Array]  # its gradient in the outputs, given them and what is wanted

MAX_WIDTH = 2048
BATCH = 256
_RATE, _WARM_UP = 3e-3, 100
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99


def _squared_error(outputs: Array, wanted: Array) -> Array:
    slope: Array = outputs - wanted
    return slope


class Mlp:
    def __init__(self, layers: Sequence[tuple[Array, Array]]) -> None:
        self._layers = layers

    @classmethod
    def load(cls, weights: Weights, inputs: int, outputs: int) -> Self:
        layers: list[tuple[Array, Array]] = []
        last = False
        while not last:
            i = len(layers)
            last = f"weight.{i + 1}" not in weights
            matrix = weights.take(f"weight.{i}", inputs, outputs if last else None)
            inputs = matrix.shape[1]
            if inputs > MAX_WIDTH:
                raise weights.fault(f"weight.{i} has {inputs:,} units, and the limit is {MAX_WIDTH:,}")
            layers.append((matrix, weights.take(f"bias.{i}", inputs)))
        return cls(layers)

    def arrays(self) -> Arrays:
        return {
            f"{name}.{i}": array
            for i, layer in enumerate(self._layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }

    def __call__(self, inputs: Array) -> Array:
        return self._activations(inputs)[-1]

    def _activations(self, inputs: Array) -> list[Array]:
        values = [inputs]
        for matrix, bias in self._layers:
            value = values[-1] @ matrix
            value += bias
            if len(values) < len(self._layers):
                np.maximum(value, 0, out=value)
            values.append(value)
        return values

    def backpropagate(self, inputs: Array, wanted: Array, loss: Loss, into: "Mlp") -> None:
        """Write the gradient of the loss into the layers of `into`."""
        values = self._activations(inputs)
        slope = loss(values[-1], wanted)
        for i in reversed(range(len(self._layers))):
            np.matmul(values[i].T, slope, out=into._layers[i][0])
            slope.sum(axis=0, out=into._layers[i][1])
            if i:
                slope = (slope @ self._layers[i][0].T) * (values[i] > 0)


def fit(
    sizes: Sequence[int],
    draw: Callable[[], tuple[Array, Array]],
    steps: int,
    rng: np.random.Generator,
    loss: Loss = _squared_error,
) -> Arrays:
    """The arrays of a network with these layer `sizes`, trained on `steps` batches from `draw`."""
    # Each layer is a view into one flat array, so that Adam takes a few NumPy calls for all of them.
    count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    flat, slope, mean, square = np.zeros((4, count), np.float32)
    layers = _views(flat, sizes)
    for matrix, _ in layers:
        matrix[:] = rng.normal(0, math.sqrt(1 / len(matrix)), matrix.shape)
    network, gradient = Mlp(layers), Mlp(_views(slope, sizes))
    for step in range(1, steps + 1):
        inputs, wanted = draw()
        network.backpropagate(inputs.astype(np.float32), wanted.astype(np.float32), loss, gradient)
        slope += 1e-15  # a dead unit's moments would decay into subnormal numbers, which are very slow
        mean += (1 - _MOMENTUM) * (slope - mean)
        square += (1 - _SECOND_MOMENTUM) * (slope * slope - square)
        rate = _RATE * min(step / _WARM_UP, 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2
        unbiased = math.sqrt(1 - _SECOND_MOMENTUM**step) / (1 - _MOMENTUM**step)
        flat -= rate * unbiased * mean / (np.sqrt(square) + 1e-8)
    return network.arrays()


def _views(flat: Array, sizes: Sequence[int]) -> list[tuple[Array, Array]]:
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        block = flat[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        layers.append((block[:-1], block[-1]))
        start += block.size
    return layers
