"""The published name of the protocol format's model."""

from hylo.catalogue.protocol import Protocol

__all__ = ["Protocol"]
