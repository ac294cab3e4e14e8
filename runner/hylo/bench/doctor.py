from hylo.tools.contract import Finding
from hylo.tools.doctor import diagnose

__all__ = ["Finding", "diagnose"]
