from hylo.results.compare import compare
from hylo.scoring.execution import Execution
from hylo.scoring.run import run_protocol, run_shard

__all__ = ["Execution", "compare", "run_protocol", "run_shard"]
