from hylo.tools.doctor import Finding, diagnose

__all__ = ["Finding", "diagnose"]
