from hylo.store.replay import attach_replay

__all__ = ["attach_replay"]
