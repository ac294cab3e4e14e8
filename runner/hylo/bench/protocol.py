from hylo.catalogue.protocol import Protocol, list_protocols, load_protocol, show_protocol

__all__ = ["Protocol", "list_protocols", "load_protocol", "show_protocol"]
