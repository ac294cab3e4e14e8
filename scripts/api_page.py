"""Write docs/api-reference.md from the public names' signatures and docstrings."""

import ast
import inspect
import re
import textwrap
import typing
from pathlib import Path

from hylo import bench

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEAD = """# Python reference

Every name comes from `hylo.bench`. [Python API](api.md) is the overview.
`make api-page` writes this page from the docstrings. A `TypedDict` is a plain dictionary with the keys shown.
"""
SECTION = re.compile(r"^(Args|Returns|Raises):\n((?:(?: {4}.*)?\n?)+)", re.MULTILINE)
WIDTH = 100


def groups():
    """The overview's headings, each with the names that it lists first."""
    left = dict.fromkeys(bench.__all__)
    for part in (DOCS / "api.md").read_text().split("\n## ")[1:]:
        title, _, text = part.partition("\n")
        cells = text if title == "Contracts" else "\n".join(re.findall(r"^\| (.+?) \|", text, re.MULTILINE))
        if names := [name for name in dict.fromkeys(re.findall(r"`(\w+)`", cells)) if name in left]:
            yield title, names
            left = {name: None for name in left if name not in names}
    yield "Results", list(left)


def source(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def signature(node):
    """As it is written, since evaluated annotations spell out every alias."""
    args = node.args
    named = [arg for arg in args.args if arg.arg not in ("self", "cls")]
    defaults = [None] * (len(named) - len(args.defaults)) + args.defaults

    def spelled(arg, default):
        return ast.unparse(arg) + (f" = {ast.unparse(default)}" if default else "")

    parts = [*map(spelled, named, defaults), *([f"*{ast.unparse(args.vararg)}"] if args.vararg else [])]
    if args.kwonlyargs:
        parts += [*([] if args.vararg else ["*"]), *map(spelled, args.kwonlyargs, args.kw_defaults)]
    tail = f") -> {ast.unparse(node.returns)}"
    line = f"{node.name}({', '.join(parts)}{tail}"
    return line if len(line) <= WIDTH else "".join([f"{node.name}(\n", *(f"    {p},\n" for p in parts), tail])


def prose(docstring):
    """A docstring as Markdown: `Args` become a list."""

    def section(found):
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?= {4}\S)", found[2]) if entry.strip()]
        if found[1] == "Args":
            return "".join("- `{}`:{}\n".format(*entry.split(":", 1)) for entry in entries) + "\n"
        return f"**{found[1]}:** {' '.join(entries)}\n\n"

    return SECTION.sub(section, docstring or "").strip()


def fields(kind):
    """A record's annotated attributes, with the comment behind each."""
    lines = inspect.getsource(kind).splitlines()
    for node in source(kind).body:
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith(("_", "model_")):
            comment = lines[node.end_lineno - 1].partition("  # ")[2]
            yield f"{node.target.id}: {ast.unparse(node.annotation)}" + (f"  # {comment}" if comment else "")


def entry(name, thing, results, is_contract=False):
    """A name's section. The types that it returns are added to `results`."""
    if isinstance(thing, int):
        return f"### `{name}`\n\nA value of `Frame.outcome`."
    node = source(thing)
    if inspect.isfunction(thing):
        note_types(typing.get_type_hints(thing).get("return"), results)
        return f"### `{name}`\n\n```python\n{signature(node)}\n```\n\n{prose(ast.get_docstring(node))}"
    if typing.is_typeddict(thing) or hasattr(thing, "_fields"):
        for hint in typing.get_type_hints(thing).values():
            note_types(hint, results)
        for base in node.bases:
            note_types(vars(inspect.getmodule(thing)).get(ast.unparse(base)), results)
    bases = ", ".join(ast.unparse(base) for base in node.bases)
    body = "".join(f"\n    {field}" for field in fields(thing))
    head = f"class {name}{f'({bases})' if bases else ''}{':' if body else ''}{body}"
    parts = [f"### `{name}`", f"```python\n{head}\n```", prose(ast.get_docstring(node))]
    overview = (DOCS / "api.md").read_text()
    for method in node.body:
        # A record's other methods are private.
        if not is_contract and not re.search(rf"`\w*\.{getattr(method, 'name', '-')}\b", overview):
            continue
        if (
            isinstance(method, ast.FunctionDef)
            and method.name[0] != "_"
            and (text := ast.get_docstring(method))
        ):
            is_property = any("property" in ast.unparse(one) for one in method.decorator_list)
            shown = f"{method.name}: {ast.unparse(method.returns)}" if is_property else signature(method)
            parts += [f"```python\n{name}.{shown}\n```", prose(text)]
    return "\n\n".join(filter(None, parts))


def note_types(hint, results):
    for part in typing.get_args(hint):
        note_types(part, results)
    ours = isinstance(hint, type) and hint.__module__.startswith("hylo.")
    if ours and hint.__name__ not in bench.__all__ and hint not in results:
        results.append(hint)


def page():
    parts, results = [HEAD.strip()], []
    for title, names in groups():
        things = {name: inspect.unwrap(getattr(bench, name)) for name in names}
        parts.append(f"## {title}")
        parts += [entry(name, thing, results, title == "Contracts") for name, thing in things.items()]
    parts += [entry(kind.__name__, kind, results) for kind in results]  # the list grows on the way
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (DOCS / "api-reference.md").write_text(page())
