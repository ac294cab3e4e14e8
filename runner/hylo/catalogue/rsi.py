"""The `rsi` splits, on which a policy can be trained and chosen without touching the held-out episodes."""

from hylo.catalogue.protocol import Protocol


def on_rsi_split(protocol: Protocol, split: str) -> Protocol:
    """`protocol` with nothing changed but the seeds that its tasks run on."""
    params = protocol.benchmark.params | {"protocol": "rsi"}
    benchmark = protocol.benchmark.model_copy(update={"split": split, "params": params})
    return protocol.model_copy(update={"benchmark": benchmark})
