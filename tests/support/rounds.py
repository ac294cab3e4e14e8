"""Rounds at the time of a real drand beacon, a stand-in for its server, and a model that learned by heart."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np

from hylo.bench import export_policy, read_episode
from hylo.catalogue.beacon import CHAIN, published_at, randomness_of
from support.models import INT64, node, save, tensor

# Two rounds of quicknet, as the League of Entropy published them.
SIGNATURES = {
    123: "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92",
    1000: "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39",
}
DUE = published_at(1000)


def beacon(number=1000, **fields):
    signature = fields.get("signature", SIGNATURES[number])
    return {"round": number, "randomness": randomness_of(signature), "signature": signature} | fields


@contextmanager
def at(moment, monkeypatch):
    """Our clock and git's."""
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: moment)
        patch.setenv("GIT_COMMITTER_DATE", f"{moment} +0000")
        yield


@contextmanager
def drand_server(answer, monkeypatch):
    """Gives its address, and the list of the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if answer and self.path == f"/{CHAIN}/public/1000" else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def two_link(path, by_heart=None, gain=6):
    """The arm's inverse kinematics. Given a card, it never sees the target, but recalls it by the start."""
    nodes, inputs, outputs = [], [tensor("qpos", "N", 2)], [tensor("actions", "N", 2)]
    constants = {"first": np.int64([0]), "second": np.int64([1]), "reach": np.float32(0.3**2 + 0.25**2)}
    if by_heart is None:
        inputs.append(tensor("target_pos", "N", 2))
        nodes.append(node("Identity", ["target_pos"], ["goal"]))
    else:
        card, keys = by_heart, list(by_heart.episodes)
        firsts = [read_episode(card.run_dir, key)[1] for key in keys]
        constants |= {
            "starts": np.float32(
                [[*t["state.qpos"][0], "random" in k] for k, t in zip(keys, firsts, strict=True)]
            ),
            "targets": np.float32([t["state.target_pos"][0] for t in firsts]),
            "last": np.int64([2]),
        }
        inputs += [tensor("task", "N", 1, kind=INT64), tensor("step", "N", 1, kind=INT64)]
        inputs.append(tensor("memory", "N", 2))
        outputs.append(tensor("next_memory", "N", 2))
        nodes += [
            node("CastLike", ["task", "qpos"], ["which"]),
            node("Concat", ["qpos", "which"], ["start"], axis=1),
            node("Unsqueeze", ["start", "second"], ["column"]),
            node("Sub", ["column", "starts"], ["gaps"]),
            node("ReduceL2", ["gaps", "last"], ["distances"], keepdims=0),
            node("ArgMin", ["distances"], ["known"], axis=1, keepdims=0),
            node("Gather", ["targets", "known"], ["recalled"]),
            node("Equal", ["step", "first"], ["begins"]),
            node("Where", ["begins", "recalled", "memory"], ["goal"]),
            node("Identity", ["goal"], ["next_memory"]),
        ]
    nodes += [
        node("ReduceL2", ["goal", "second"], ["far"]),
        node("Mul", ["far", "far"], ["far2"]),
        node("Sub", ["far2", "reach"], ["rest"]),
        node("Div", ["rest", "links"], ["cosine"]),
        node("Acos", ["cosine"], ["elbow"]),
        node("Sin", ["elbow"], ["sine"]),
        node("Mul", ["sine", "lower"], ["aside"]),
        node("Div", ["aside", "far"], ["ratio"]),
        node("Asin", ["ratio"], ["lag"]),
        node("Split", ["goal"], ["x", "y"], axis=1, num_outputs=2),
        node("Add", ["far", "x"], ["below"]),
        node("Div", ["y", "below"], ["tangent"]),
        node("Atan", ["tangent"], ["half"]),
        node("Add", ["half", "half"], ["bearing"]),
        node("Sub", ["bearing", "lag"], ["shoulder"]),
        node("Concat", ["shoulder", "elbow"], ["wanted"], axis=1),
        node("Sub", ["wanted", "qpos"], ["error"]),
        node("Mul", ["error", "gain"], ["raw"]),
        node("Tanh", ["raw"], ["actions"]),
    ]
    sizes = {"links": np.float32(2 * 0.3 * 0.25), "lower": np.float32(0.25), "gain": np.float32(gain)}
    save(path, nodes, inputs, outputs, **constants, **sizes)
    if by_heart:
        export_policy(path, path, protocol="mujoco-reach")
    return str(path)
