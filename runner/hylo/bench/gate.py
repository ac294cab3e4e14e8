from hylo.bench._callable import make_callable
from hylo.scoring.gate import gate, gate_cards

__all__ = ["gate", "gate_cards"]

make_callable(__name__, gate)
