from hylo.catalogue.names import list_protocols, load_protocol, show_protocol
from hylo.catalogue.protocol import Protocol

__all__ = ["Protocol", "list_protocols", "load_protocol", "show_protocol"]
