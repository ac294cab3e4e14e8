from hylo.catalogue.lock import lock_protocols

__all__ = ["lock_protocols"]
