"""JSON and YAML as plain data. What is ambiguous or oversized is refused."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import yaml

from hylo.core.errors import BadInput
from hylo.core.files import read_limited

MAX_JSON_BYTES = 128 * 2**20
MAX_YAML_BYTES = 256 * 2**10
MAX_YAML_VALUES = 100_000  # with every alias written out
MAX_DEPTH = 40

_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


def read_json(path: Path, *, allow_nan: bool = False) -> Any:
    return parse_json(read_limited(path, MAX_JSON_BYTES), str(path), allow_nan=allow_nan)


def read_settings(path: Path, text_keys: Collection[str] = ()) -> Any:
    """A file that people write by hand: JSON if it is named so, else YAML."""
    raw = read_limited(path, MAX_YAML_BYTES)
    if path.suffix.lower() == ".json":
        return parse_json(raw, str(path))
    return parse_yaml(raw, str(path), text_keys)


def parse_json(raw: bytes | str, source: str, *, allow_nan: bool = False) -> Any:
    try:
        data = json.loads(raw, object_pairs_hook=_without_duplicates)
        _check_plain([data], allow_nan, 0)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
        cause = f"{error.msg}, but found {found!r}" if found else f"{error.msg}, but the text ends"
        if found[:1] in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
            cause = "JSON allows no comma after the last item"
        raise BadInput(f"{source}: not valid JSON at {place}: {cause}") from None
    except UnicodeError:
        raise BadInput(f"{source}: it holds text that is not valid Unicode; save it as UTF-8") from None
    except RecursionError:
        raise BadInput(f"{source}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise BadInput(f"{source}: {error}") from None
    return data


def parse_yaml(raw: bytes | str, source: str, text_keys: Collection[str] = ()) -> Any:
    """Parse YAML. The top-level `text_keys` keep their spelling, so that `1.10` stays "1.10"."""
    try:
        loader = _Loader(raw)
        root = loader.get_single_node()
        if root is None:
            return None
        if isinstance(root, yaml.MappingNode):
            root.value = [(key, _as_text(v) if key.value in text_keys else v) for key, v in root.value]
        data = loader.construct_document(root)
        _check_plain([data], False, 0)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if error.problem_mark and "\xa0" in (error.problem_mark.buffer or ""):
            cause += ". The file holds no-break spaces, which YAML does not read as spaces"
        raise BadInput(f"{source}: not valid YAML{line}: {cause}") from None
    except (yaml.reader.ReaderError, UnicodeError):
        raise BadInput(f"{source}: it holds bytes that are not text; save it as UTF-8") from None
    except OverflowError:
        raise BadInput(f"{source}: it holds an escape or a number that is out of range") from None
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # as from a tag on the wrong value
        raise BadInput(f"{source}: {error}") from None
    return data


def dump_yaml(data: Any) -> str:
    """YAML that `parse_yaml` reads back as `data`."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} appears twice; keep one")
    return mapping


def _check_plain(values: Any, allow_nan: bool, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    for value in values:
        kind = type(value)
        if kind is float:
            if not allow_nan and not math.isfinite(value):
                raise ValueError(f"it holds the number {value}; only finite numbers can be stored")
        elif kind is str:
            value.encode()  # half a surrogate pair parses, but could never be printed
        elif kind is dict:
            "".join(value).encode()
            _check_plain(value.values(), allow_nan, depth + 1)
        elif kind is list:
            _check_plain(value, allow_nan, depth + 1)
        elif kind is not int and kind is not bool and value is not None:
            raise ValueError(f"it holds a {kind.__name__}; use text, numbers, lists and mappings only")


def _as_text(node: yaml.Node) -> yaml.Node:
    if not isinstance(node, yaml.ScalarNode) or node.tag in (_TAG + "null", _TAG + "merge"):
        return node
    return yaml.ScalarNode(_TAG + "str", node.value, node.start_mark, node.end_mark)


def _refuse(node: Any, problem: str) -> ValueError:
    return ValueError(f"line {node.start_mark.line + 1}: {problem}")


class _Loader(yaml.SafeLoader):
    def __init__(self, raw: bytes | str) -> None:
        super().__init__(raw)
        self._depth = 0
        self._sizes: dict[int, tuple[int, int]] = {}  # values and depth below a node, aliases written out

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        alias = self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not alias:
            self._measure(node)
        elif id(node) not in self._sizes and not isinstance(node, yaml.ScalarNode):
            raise _refuse(node, "an alias refers to the value that holds it")
        return node

    def _measure(self, node: Any) -> None:
        if isinstance(node, yaml.ScalarNode):
            return
        children = node.value
        if isinstance(node, yaml.MappingNode):
            node.value = [(_as_text(key), value) for key, value in node.value]
            _check_keys([key for key, _ in node.value])
            children = [value for _, value in node.value]
        # Long text counts for more, or aliases of it could still multiply into gigabytes.
        sizes = [self._sizes.get(id(child)) or (1 + len(child.value) // 100, 0) for child in children]
        count, depth = 1 + sum(n for n, _ in sizes), 1 + max((d for _, d in sizes), default=0)
        if count > MAX_YAML_VALUES:
            raise _refuse(node, f"with its aliases written out it holds over {MAX_YAML_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        self._sizes[id(node)] = count, depth


def _check_keys(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if not isinstance(key, yaml.ScalarNode) or key.tag == _TAG + "null":
            raise _refuse(key, "a key must be text")
        if key.value in seen:
            raise _refuse(key, f"the key {key.value!r} appears twice; keep one")
        seen.add(key.value)


def _number(construct: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def checked(loader: Any, node: Any) -> Any:
        # YAML versions disagree on these: 010 is eight or ten, and 1:30 is ninety or text.
        if re.fullmatch(r"[-+]?0[0-9_]+|.*:.*", node.value):
            raise _refuse(node, f"{node.value} is ambiguous; write a plain number, or quote it as text")
        return construct(loader, node)

    return checked


class _Dumper(yaml.SafeDumper):
    pass


for _side in (_Loader, _Dumper):
    # PyYAML follows YAML 1.1, where 1e-3, -.5 and 09 are text.
    _FLOAT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*[eE][-+]?[0-9]+|\.[0-9]+(?:[eE][-+]?[0-9]+)?)$")
    _side.add_implicit_resolver(_TAG + "float", _FLOAT, list("-+.0123456789"))
    _side.add_implicit_resolver(_TAG + "int", re.compile(r"[-+]?0[0-9]+$"), list("-+0"))
_Loader.add_constructor(_TAG + "int", _number(yaml.SafeLoader.construct_yaml_int))
_Loader.add_constructor(_TAG + "float", _number(yaml.SafeLoader.construct_yaml_float))
_Loader.add_constructor(_TAG + "timestamp", lambda _, node: node.value)
