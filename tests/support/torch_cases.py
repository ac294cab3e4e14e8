"""PyTorch policies as people hold them. Run by a Python that has PyTorch; it prints what each scores."""

import json
from functools import partial

import gymnasium
import torch
from stable_baselines3 import SAC
from torch import nn

from hylo.bench import BadInput, evaluate, run_protocol
from support.carts import Cart, Driver, carts


def dropping():
    """It parks the cart in eval mode. In training mode it never moves."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.constant_(linear.weight, -10.0)
    return nn.Sequential(linear, nn.Dropout(1.0), nn.Hardtanh())


class Holds:
    def __init__(self, place):
        net = dropping()
        self.place, self.kept = (
            place,
            {
                "attribute": net,
                "list": [{"actor": net}],
                "closure": lambda x: net(x),
                "partial": partial(net),
                "late": None,
            }[place],
        )

    def act(self, obs):
        self.kept = self.kept or dropping()
        net = self.kept[0]["actor"] if self.place == "list" else self.kept
        return net(torch.tensor(obs.state["observation"]).float())


class Activation(nn.Module):
    def __init__(self, act):
        super().__init__()
        self.net, self.act = dropping(), act

    def forward(self, observation):
        return self.act(self.net(observation))


class OwnAct(Activation):
    """Its forward gives the opposite of its actions."""

    def __init__(self):
        nn.Module.__init__(self)
        self.net = dropping()

    def forward(self, observation):
        return -self.net(observation)

    def act(self, obs):
        return self.net(torch.tensor(obs.state["observation"]).float())


class Remembers(nn.Module):
    memory_shape = (1,)

    def __init__(self):
        super().__init__()
        self.net = dropping()

    def forward(self, observation, memory):
        return self.net(observation), self.net(memory)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.last = 0.0

    def forward(self, observation):
        self.last = 0.5 * self.last - float(observation.mean())
        return observation * 0 + self.last


class ActorCritic(nn.Module):
    def forward(self, observation):
        return observation, -observation


class Diffuses(nn.Module):
    def forward(self, observation):
        return (-10 * observation).clamp(-1, 1) + 0.05 * torch.randn_like(observation)


class LateSampler:
    net = None

    def act(self, obs):
        self.net = self.net or dropping()
        return self.net(torch.tensor(obs.state["observation"]).float()) + 0.05 * torch.randn(1)


class Temperature(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_alpha, self.net = nn.Parameter(torch.tensor(0.1, dtype=torch.float64)), nn.Linear(1, 8)

    def forward(self, observation):
        return (0 * self.net(observation)[:, :1] - 10 * observation).clamp(-1, 1)


class OwnAverage(torch.optim.swa_utils.AveragedModel):
    def forward(self, observation):
        return -self.module.forward(observation)


class Explores(nn.Module):
    def forward(self, observation, step=None):
        return -observation


class TorchCart(Cart):
    def reset(self, *, seed=None, options=None):
        torch.manual_seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        return super().step(action + 0.1 * torch.randn(1).numpy())


gymnasium.register("TorchCart-v0", TorchCart)


def exported(module, dynamic=True):
    shapes = [{0: torch.export.Dim("N")}] if dynamic else None
    return torch.export.export(module, (torch.ones(2, 1),), dynamic_shapes=shapes)


CASES = {place: partial(Holds, place) for place in ("attribute", "list", "closure", "partial", "late")} | {
    "module": dropping,
    "act is a layer": lambda: Activation(nn.Hardtanh()),
    "act is a function": lambda: Activation(nn.functional.hardtanh),
    "parallel": lambda: nn.DataParallel(OwnAct()),
    "averaged": lambda: torch.optim.swa_utils.AveragedModel(dropping()),
    "compiled": lambda: torch.compile(OwnAct()),
    "memory": Remembers,
    "exported": lambda: exported(dropping().eval()),
    "samples": Diffuses,
    "samples, built late": LateSampler,
    "a double scalar": Temperature,
    "own average": lambda: OwnAverage(OwnAct()),
    "optional step": Explores,
    "exported for one batch": lambda: exported(dropping().eval(), False),
    "exported in training": lambda: exported(dropping()),
    "stateful": Stateful,
    "actor-critic": ActorCritic,
    "baselines": lambda: SAC("MlpPolicy", "Cart-v0", buffer_size=1).policy,
}


def outcome(command, make):
    try:
        return command(make())
    except BadInput as error:
        return str(error)


def under_autocast(policy):
    with torch.autocast("cpu", torch.bfloat16):
        return evaluate(carts(), policy).success_mean


if __name__ == "__main__":
    commands = (
        lambda policy: run_protocol(carts(), policy, "p")[0].metrics["success_mean"],
        lambda policy: evaluate(carts(), policy).success_mean,
        under_autocast,
    )
    found = {name: [outcome(command, make) for command in commands] for name, make in CASES.items()}
    policies = Driver(), dropping(), Diffuses()
    found["torch simulator"] = [evaluate(carts("TorchCart-v0"), one).success_mean for one in policies]
    evaluate(carts(), held := Holds("list"))
    hashes = {run_protocol(carts(), Diffuses(), "p")[0].evidence.chunks for _ in range(2)}
    print(json.dumps({"cases": found, "training": held.kept[0]["actor"].training, "hashes": len(hashes)}))
