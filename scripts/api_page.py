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

Every name comes from `hylo.bench`. [Python API](api.md) has an example.
`make api-page` writes this page from the docstrings. A `TypedDict` is a plain dictionary with the keys shown.
"""
SECTION = re.compile(r"^(Args|Returns|Raises):\n((?:(?: {4}.*)?\n?)+)", re.MULTILINE)
WIDTH = 100
# Each heading's names, in order. The types that they return follow under Results.
GROUPS = {
    "Score": """Protocol load_protocol list_protocols show_protocol run_protocol Execution run_shard
        merge_runs run_suite stress evaluate close_simulators select record load_demonstrations gate
        gate_cards import_results import_trials""",
    "Read": "Scorecard compare leaderboard table plan list_episodes read_episode plot_episode write_videos",
    "Publish": "check verify pending attach_replay submit seal_round draw_round play_round build_site",
    "Prepare": """init lock_protocols json_schema diagnose train export_policy setup_runtime show_profile
        set_runtime remove_runtime""",
    "Errors": "BadInput RunFailed RunStopped InfraFault ContractError",
    "Contracts": """Policy BatchedPolicy Episode Observation Batch Environment Benchmark Task Description
        ActionSpace Frame Measure RUNNING SUCCESS FAILURE DIVERGED Traits Variant Drawing Shape Perturbation
        mujoco_stage mujoco_parts Stage Part Goal Recipe Venv check_environment""",
    "Results": "Evaluation Recording Selection",
}
# All methods of a contract are public, and of a record only these.
METHODS = {"Protocol": {"measured", "digest", "task_ids", "episode_keys"}, "Scorecard": {"load", "save"}}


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
    for method in node.body:
        if not is_contract and getattr(method, "name", None) not in METHODS.get(name, ()):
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
    for title, names in GROUPS.items():
        things = {name: inspect.unwrap(getattr(bench, name)) for name in names.split()}
        parts.append(f"## {title}")
        parts += [entry(name, thing, results, title == "Contracts") for name, thing in things.items()]
    parts += [entry(kind.__name__, kind, results) for kind in results]  # the list grows on the way
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (DOCS / "api-reference.md").write_text(page())
