"""Tiny agents, scored by hylo-bench and by their own library. Run by a Python that has PyTorch."""

import json
import shutil
import zipfile
from collections import OrderedDict
from copy import deepcopy
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
import yaml
from gymnasium.spaces import Box, Dict
from gymnasium.wrappers import NormalizeObservation
from sb3_contrib import ARS, TQC, RecurrentPPO
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import A2C, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from hylo.bench import BadInput, Protocol, evaluate, export_policy, select

SWING, BALANCE = "Pendulum-v1", "InvertedPendulum-v5"  # episodes of the second differ in length
EPISODES, STEPS = 4, 20
SMALL = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}
ON_POLICY, OFF_POLICY = (
    SMALL | {"n_steps": 16},
    SMALL | {"learning_starts": 24, "buffer_size": 50, "batch_size": 4},
)


class Filmed(gymnasium.Env):
    dt = 0.05

    def __init__(self, parts):
        self.env = gymnasium.make(SWING).unwrapped
        self.parts, image, self.action_space = (
            parts,
            Box(0, 255, (36, 40, 3), np.uint8),
            self.env.action_space,
        )
        self.observation_space = Dict(image=image, joints=self.env.observation_space) if parts else image

    def reset(self, **kwargs):
        return self.observation(self.env.reset(**kwargs)[0]), {}

    def step(self, action):
        joints, *rest = self.env.step(action)
        return self.observation(joints), *rest

    def observation(self, joints):
        image = (np.arange(36 * 40).reshape(36, 40, 1) * joints % 256).astype(np.uint8)
        return {"image": image, "joints": joints} if self.parts else image


gymnasium.register("Image-v0", lambda **_: Filmed(False))
gymnasium.register("Parts-v0", lambda **_: Filmed(True))


def protocol(task):
    tasks = {"tasks": [task], "max_steps": STEPS, "validation": EPISODES}
    env = {"type": "gymnasium", "params": {"success_key": None, "score": "return"}}
    return Protocol(
        name="t", version="1", benchmark={"type": "gymnasium", "params": tasks}, env=env, rank_by="score"
    )


def envs(task, wrapper=None, n=1):
    def make():
        env = gymnasium.make(task)
        return gymnasium.wrappers.TimeLimit(wrapper(env) if wrapper else env, STEPS)

    return make_vec_env(make, n)


def own_score(model, task, statistics=None, wrapper=None):
    env = envs(task, wrapper, EPISODES)
    if statistics:
        env = VecNormalize.load(statistics, env)
        env.training = False
    env.seed(10_000)
    return evaluate_policy(model, env, EPISODES)[0]


def score(policy, task=SWING, **params):
    spec = {"type": "sb3", "params": {"path": policy} | params} if params else policy
    try:
        result = evaluate(protocol(task), spec)
    except BadInput as error:
        return str(error)
    return "unscored" if result.n_unscored else result.score_mean


def trained(model, path, statistics=None):
    model.learn(32)
    with torch.no_grad():  # so that actions depend on the observation, and reach their bounds
        for weights in model.policy.parameters():
            weights += torch.randn_like(weights) / weights[0].numel() ** 0.5
    model.save(path)
    if statistics:
        Path(statistics).parent.mkdir(exist_ok=True)
        model.get_vec_normalize_env().save(statistics)
    return model


def zoo_config(folder, **settings):
    Path(folder, "config.yml").write_text(yaml.dump(OrderedDict(settings)))


def agreements():
    """Each agent's own score, and then ours: live, from its file, and as an ONNX model."""
    lstm = ON_POLICY | {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4, "n_lstm_layers": 2}}
    cnn = ON_POLICY | {"policy_kwargs": {"features_extractor_kwargs": {"features_dim": 8}}}
    for name, task, make, normalise in (
        ("ppo", SWING, partial(PPO, "MlpPolicy", batch_size=16, **ON_POLICY), {"clip_obs": 1.0}),
        ("sac", SWING, partial(SAC, "MlpPolicy", **OFF_POLICY), None),
        ("td3", BALANCE, partial(TD3, "MlpPolicy", **OFF_POLICY), {}),
        ("tqc", BALANCE, partial(TQC, "MlpPolicy", use_sde=True, **OFF_POLICY), None),
        ("ars", BALANCE, partial(ARS, "LinearPolicy", n_delta=2, seed=0), {}),
        ("lstm", BALANCE, partial(RecurrentPPO, "MlpLstmPolicy", batch_size=16, n_epochs=1, **lstm), {}),
        ("image", "Image-v0", partial(A2C, "CnnPolicy", **cnn), None),
        ("parts", "Parts-v0", partial(A2C, "MultiInputPolicy", **ON_POLICY), {"norm_obs_keys": ["joints"]}),
    ):
        env = envs(task) if normalise is None else VecNormalize(envs(task), **normalise)
        path, statistics = f"{name}/agent.zip", None if normalise is None else f"{name}/vec_normalize.pkl"
        make.keywords.update(deepcopy(make.keywords))  # an algorithm adds to its policy_kwargs
        model = trained(make(env), path, statistics)
        exported = export_policy(path, f"{name}.onnx")["model"]
        yield (
            name,
            [own_score(model, task, statistics), *(score(one, task) for one in (model, path, exported))],
        )
    folder = "zoo/Pendulum-v1"
    path, statistics = f"{folder}.zip", f"{folder}/vecnormalize.pkl"
    model = trained(
        A2C("MlpPolicy", VecNormalize(envs(SWING, TimeFeatureWrapper)), **ON_POLICY), path, statistics
    )
    zoo_config(folder, normalize=True, env_wrapper="sb3_contrib.common.wrappers.TimeFeatureWrapper")
    ours = path, shutil.copy(path, "zoo/best_model.zip"), export_policy(path, "zoo.onnx")["model"]
    yield "zoo", [own_score(model, SWING, statistics, TimeFeatureWrapper), *map(score, ours)]
    moved = shutil.copy("ppo/agent.zip", "moved.zip")
    yield "named statistics", [score("ppo/agent.zip"), score(moved, vecnormalize="ppo/vec_normalize.pkl")]
    yield "one at a time", [score("lstm/agent.zip", BALANCE), score("lstm/agent.zip", BALANCE, batch_size=1)]
    nested = trained(
        A2C("MlpPolicy", VecNormalize(inner := VecNormalize(envs(SWING)), norm_obs=False), **ON_POLICY),
        "nested",
    )
    inner.save("inner.pkl")
    yield "nested", [own_score(nested, SWING, "inner.pkl"), score(nested)]
    model = SAC("MlpPolicy", VecNormalize(envs(SWING)), **deepcopy(OFF_POLICY))
    model.learn(32, CheckpointCallback(32, "again", save_vecnormalize=True))
    own = own_score(
        SAC.load(path := "again/rl_model_32_steps.zip"), SWING, "again/rl_model_vecnormalize_32_steps.pkl"
    )
    yield "off-policy checkpoint", [own, score(path)]
    model = A2C("MlpPolicy", VecNormalize(envs(SWING)), **ON_POLICY)
    model.learn(48, CheckpointCallback(16, "steps", save_vecnormalize=True))
    for row in select(protocol(SWING), "steps")["rows"]:
        path = row["agent"]["params"]["path"]
        own = own_score(A2C.load(path), SWING, path.replace("l_model", "l_model_vecnormalize")[:-3] + "pkl")
        yield path, [own, row["score_mean"]]


def refusals():
    yield "no statistics", score("moved.zip")
    yield "no statistics, off-policy", score(shutil.copy("td3/agent.zip", "td3.zip"), BALANCE)
    yield "loaded without statistics", score(PPO.load("moved.zip", envs(SWING)))
    yield "another's statistics", score(shutil.copy("steps/rl_model_16_steps.zip", "ppo/other.zip"))
    for algorithm, settings in ((SAC, OFF_POLICY), (A2C, ON_POLICY)):
        algorithm("MlpPolicy", envs(SWING), **deepcopy(settings)).learn(32, CheckpointCallback(32, "again"))
        yield f"an earlier run's statistics, {algorithm.__name__}", score("again/rl_model_32_steps.zip")
    A2C("MlpPolicy", VecNormalize(envs(SWING)), **ON_POLICY).learn(64).save("longer/best_model.zip")
    shutil.copy("ppo/vec_normalize.pkl", "longer")
    yield "a shorter run's statistics", score("longer/best_model.zip")
    yield "statistics of another shape", score("moved.zip", vecnormalize="td3/vec_normalize.pkl")
    Path("cut.pkl").write_bytes(Path("ppo/vec_normalize.pkl").read_bytes()[:200])
    yield "cut statistics", score("moved.zip", vecnormalize="cut.pkl")
    Path("cut.zip").write_bytes(Path("sac/agent.zip").read_bytes()[:-100])
    yield "cut", score("cut.zip")
    with zipfile.ZipFile("other.zip", "w") as archive:
        archive.writestr("data", "text")
    yield "no agent", score("other.zip")
    yield "another task", score("sac/agent.zip", BALANCE)
    yield "a task of the same shapes", score(shutil.copy("sac/agent.zip", "sac_hopper.zip"))
    scaled = partial(gymnasium.wrappers.RescaleAction, min_action=-1.0, max_action=1.0)
    A2C("MlpPolicy", envs(SWING, scaled)).save("scaled.zip")
    yield "other bounds", score("scaled.zip")
    yield "other bounds, exported", score(export_policy("scaled.zip", "scaled.onnx")["model"])
    yield "a plain wrapper", score(A2C("MlpPolicy", envs(SWING, gymnasium.Wrapper)))
    yield "discrete", score(A2C("MlpPolicy", "CartPole-v1"))
    yield "a frame stack", score(A2C("MlpPolicy", VecFrameStack(envs(SWING), 2)))
    yield "a wrapper", score(A2C("MlpPolicy", envs(SWING, NormalizeObservation)))
    Path("zoo/Pendulum-v1/vecnormalize.pkl").unlink()
    yield "no statistics in the Zoo", score("zoo/Pendulum-v1.zip")
    zoo_config(
        "zoo/Pendulum-v1", env_wrapper=[{"rl_zoo3.wrappers.ActionSmoothingWrapper": {"coefficient": 0.5}}]
    )
    yield "a wrapper in the Zoo", score("zoo/Pendulum-v1.zip")
    A2C("MlpPolicy", SWING, policy_kwargs={"activation_fn": torch.nn.Softsign}).save("lost.zip")
    del torch.nn.modules.activation.Softsign
    yield "a class that is gone", score("lost.zip")


class Evaluates(BaseCallback):
    def _on_step(self):
        if self.n_calls % 14 == 0:
            self.model.policy.set_training_mode(True)
            assert evaluate(protocol(SWING), self.model).n_unscored == 0 and self.model.policy.actor.training
            self.model.policy.set_training_mode(False)
        return True


def training(callback):
    model = SAC("MlpPolicy", env := VecNormalize(envs(SWING)), **OFF_POLICY).learn(40, callback)
    return [*model.policy.parameters_to_vector().tolist(), *env.obs_rms.mean.tolist()]


if __name__ == "__main__":
    found = {"agreements": dict(agreements()), "refusals": dict(refusals())}
    trained(
        A2C("MlpPolicy", VecNormalize(envs("Hopper-v4")), **ON_POLICY),
        "hop/agent.zip",
        "hop/vecnormalize.pkl",
    )
    found |= {
        "trainings": [training(None), training(Evaluates())],
        "bare": score("moved.zip", vecnormalize=False),
    }
    print(json.dumps(found))
