"""What the built-in policies declare. `verify` never builds one that has no entry in `hylo.traits`."""

from hylo.core.traits import PolicyTraits

CONTROLLER = PolicyTraits(rerunnable=True, fast=True)
RANDOM = PolicyTraits(rerunnable=True, fast=True)
PRIVILEGED_SCRIPT = PolicyTraits(rerunnable=True, privileged=True)
METAWORLD_EXPERT = PolicyTraits(rerunnable=True, runtime="metaworld-sim")
METAWORLD_ORACLE = PolicyTraits(rerunnable=True, privileged=True, runtime="metaworld-sim")
LEROBOT = PolicyTraits(runtime="lerobot")
SB3 = PolicyTraits(exportable=True)
SERVED = PolicyTraits(served=True)
LEARNED = PolicyTraits(rerunnable=True, weights_param="path")
WRAPPER = PolicyTraits(rerunnable=True, wraps="policy")
STEERED = PolicyTraits(rerunnable=True, wraps="sampler")
ONNX = PolicyTraits(rerunnable=True, weights_param="path", model_file=True)
