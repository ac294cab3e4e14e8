from hylo.catalogue.schema import json_schema

__all__ = ["json_schema"]
