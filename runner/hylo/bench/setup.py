from hylo.tools.setup import setup_libero

__all__ = ["setup_libero"]
