from hylo.scoring.merge import merge_runs

__all__ = ["merge_runs"]
