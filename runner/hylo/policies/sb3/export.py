"""An agent as one ONNX model, from the observation as a simulator gives it to the action that it takes."""

import io
import warnings
from typing import Any

import numpy as np
import onnxruntime
import torch

from hylo.core.errors import BadInput
from hylo.core.policy import Batch
from hylo.policies.onnx_graph import publishable
from hylo.policies.sb3.agent import Agent, channels_last


class _Actor(torch.nn.Module):  # type: ignore[misc]
    """What `predict` and VecNormalize do in NumPy around the policy, in operations that can be traced."""

    def __init__(self, agent: Agent, names: list[str]) -> None:
        super().__init__()
        self.agent, self.names, self.policy = agent, names, agent.policy

    def forward(self, *inputs: Any) -> Any:
        agent, given = self.agent, dict(zip(self.names, inputs, strict=True))
        parts = {key: self._part(key, given) for key in agent.spaces}
        seen = parts if agent.is_dict else parts["observation"]
        if (memory := given.get("memory")) is None:
            return self._scaled(self.policy._predict(seen, deterministic=True))
        state = tuple(memory.permute(1, 2, 0, 3).unbind())
        actions, state = self.policy._predict(seen, state, torch.zeros(memory.shape[0]), deterministic=True)
        return self._scaled(actions), torch.stack(state).permute(2, 0, 1, 3)

    def _part(self, key: str, given: dict[str, Any]) -> Any:
        value, horizon, statistics = given[key], self.agent.horizon, self.agent.statistics
        if horizon and key == "observation":
            value = torch.cat([value, (1 - given["step"].double() / horizon)[:, None].to(value.dtype)], 1)
        if statistics and statistics.norm_obs and (not self.agent.is_dict or key in statistics.norm_obs_keys):
            moments = statistics.obs_rms[key] if self.agent.is_dict else statistics.obs_rms
            value = (value.double() - torch.tensor(moments.mean)) / torch.tensor(
                np.sqrt(moments.var + statistics.epsilon)
            )
            value = value.float().clamp(-statistics.clip_obs, statistics.clip_obs)
        return value.permute(0, 3, 1, 2) if channels_last(self.agent.spaces[key]) else value

    def _scaled(self, actions: Any) -> Any:
        box = self.policy.action_space
        low, high, actions = (
            torch.tensor(box.low).flatten(),
            torch.tensor(box.high).flatten(),
            actions.flatten(1),
        )
        return (
            low + 0.5 * (actions + 1) * (high - low)
            if self.policy.squash_output
            else actions.maximum(low).minimum(high)
        )


def exported(agent: Agent, tasks: list[str] | None) -> bytes:
    if not all(weights.isfinite().all() for weights in agent.policy.parameters()):
        raise BadInput(
            "its weights are not all finite, so its training diverged; export an earlier checkpoint"
        )
    examples, content, box = _examples(agent, 2), io.BytesIO(), agent.policy.action_space
    names, outputs = list(examples), ["actions", *["next_memory"] * ("memory" in examples)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Actor(agent, names).eval(),
            tuple(map(torch.tensor, examples.values())),
            content,
            input_names=names,
            output_names=outputs,
            dynamic_axes={name: {0: "N"} for name in names + outputs},
            dynamo=False,  # the newer exporter cannot trace PyTorch's distributions
        )
    _check(agent, content.getvalue())
    params = {"rescale": False, "bounds": [box.low.ravel().tolist(), box.high.ravel().tolist()]}
    return publishable(content.getvalue(), params | ({"tasks": tasks} if tasks else {}))


def _examples(agent: Agent, rows: int) -> dict[str, Any]:
    rng, examples = np.random.default_rng(rows), {}
    for key, space in agent.spaces.items():
        *shape, last = channels_last(space) or space.shape or (1,)
        values = rng.random((rows, *shape, last - bool(agent.horizon and key == "observation")))
        is_image = space.dtype == np.uint8
        examples[key] = (
            (255 * values).astype(np.uint8) if is_image else values.astype(np.result_type(space.dtype, "f4"))
        )
    if agent.horizon:
        examples["step"] = np.full(rows, rows)
    if shape := getattr(agent.policy, "lstm_hidden_state_shape", None):
        examples["memory"] = np.zeros((rows, 2, shape[0], shape[2]), np.float32)
    return examples


def _check(agent: Agent, content: bytes) -> None:
    """A trace keeps one path through a policy's own code. So try other inputs, for two steps."""
    session, given = onnxruntime.InferenceSession(content), _examples(agent, 5)
    images = {key: value for key, value in given.items() if value.dtype == np.uint8}
    agent.reset_batch([None] * 5)  # type: ignore[list-item]
    for _ in range(2):
        wanted = agent.act_batch(Batch(np.arange(5), given, images, 5, 0.0, {}))
        actions, *memory = session.run(None, {one.name: given[one.name] for one in session.get_inputs()})
        if not np.allclose(actions, wanted, rtol=1e-3, atol=1e-4):
            raise BadInput(
                "its ONNX model would give other actions than its `predict`, so it cannot be exported"
            )
        given |= dict(zip(["memory"], memory, strict=False))
