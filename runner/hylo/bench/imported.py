from hylo.results.importers.cards import import_results

__all__ = ["import_results"]
