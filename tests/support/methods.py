"""Made-up cards of methods with training seeds."""

from pathlib import Path

import numpy as np

from hylo.store.cards import store_card, summarise
from support import made_up_card


def put_card(method, outcomes, seed=None, board="a", *, name=None, evidence=None, out=".", **fields):
    """Store a card, untagged without a `method`. `outcomes` is like "110-", or is tasks × episodes."""
    card = made_up_card(name or f"{method}-{seed}", outcomes if isinstance(outcomes, str) else "1")
    episodes = card.episodes
    if not isinstance(outcomes, str):
        episodes = {f"{board}/t{task}#{i}": float(won) for (task, i), won in np.ndenumerate(outcomes)}
    code = {"evidence": evidence} if evidence else {}
    if method:
        code["method"] = {"id": method, "training_seed": seed}
    fields |= {"protocol": board, "episodes": episodes, "code": code, **summarise(episodes)}
    return store_card(card.model_copy(update=fields), Path(out))


def write_suite(name, boards, version=1):
    (path := Path("protocols", f"{name}.yaml")).parent.mkdir(exist_ok=True)
    path.write_text(f"schema_version: hylo.suite/v0.1\nname: {name}\nversion: {version}\nboards: {boards}\n")
    return path


def write_record(method, text):
    (path := Path("methods", f"{method}.yaml")).parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path
