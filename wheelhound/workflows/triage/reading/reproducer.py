"""From a report's blocks to one script that runs."""

import ast
import builtins
import re
import shlex
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from wheelhound._core.text import half_width
from wheelhound.workflows.triage.reading.blocks import PYTHON_PROMPT, SHELL_PROMPT, Block, is_repr, parse

_CONTINUATION = re.compile(r"\s*\.\.\.+:?(?: |$)")
_TIMING = re.compile(r"CPU times:|Wall time:|.{1,40} per loop")
_MAGIC = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?:-\w ?\d*\s+)*")
_PLOTTING = {"plt", "sns", "matplotlib", "seaborn", "pylab"}
_READERS = re.compile(r"open|load\w*|read_\w+|imread|fromfile|genfromtxt|open_dataset|Config")
_WRITERS = re.compile(r"save\w*|to_\w+|dump|write\w*|tofile|Path")
_MOST_LINES = 3000
_MOST_REPAIRS = 60


@dataclass
class Reproducer:
    code: str
    argv: list[str] = field(default_factory=list)
    outputs: list[tuple[str, str]] = field(default_factory=list)  # role and text
    imports: list[str] = field(default_factory=list)  # third-party
    files: list[str] = field(default_factory=list)  # read, and never written
    undefined: list[str] = field(default_factory=list)
    never_called: bool = False


def _session(text: str) -> tuple[str, list[str]]:
    """The code, which prints each value that the session showed; and what it showed."""
    steps: list[tuple[list[str], list[str]]] = []
    for line in text.split("\n"):
        if prompt := PYTHON_PROMPT.match(line):
            steps.append(([line[prompt.end() :]], []))
        elif steps and not steps[-1][1] and (more := _CONTINUATION.match(line)):
            steps[-1][0].append(line[more.end() :])
        elif steps and line.strip() and not _TIMING.match(line):
            steps[-1][1].append(re.sub(r"^Out ?\[\d+\]: ?", "", line))
    before = text[: next((m.start() for m in re.finditer(r"(?m)^[ \t]*(>>>|In ?\[)", text)), 0)]
    code, shown = [before] if re.search(r"(?m)^(import|from) ", before) else [], []
    for lines, output in steps:
        statement = textwrap.dedent("\n".join(_MAGIC.sub(r"\1", line) for line in lines)).rstrip()
        tree = parse(statement)
        last = tree.body[-1] if isinstance(tree, ast.Module) and tree.body else None
        if output and isinstance(last, ast.Expr) and not ast.unparse(last).startswith("print("):
            statement = "\n".join(
                [*statement.split("\n")[: last.lineno - 1], f"print(repr({ast.unparse(last)}))"]
            )
        code.append(statement)
        if output:
            shown.append("\n".join(output).strip())
    return "\n".join(code), shown


def _transcript(text: str) -> tuple[list[str] | None, str | None, str]:
    """The script's arguments, or the code of `python -c`; and what it printed."""
    argv, code, output, collecting = None, None, [], False
    lines = text.split("\n")
    prompted = any(SHELL_PROMPT.match(line) for line in lines)
    for line in lines:
        prompt = SHELL_PROMPT.match(line)
        if prompt or (not prompted and not collecting):
            words: list[str] = []
            with suppress(ValueError):
                words = shlex.split(line[prompt.end() if prompt else 0 :], comments=True)
            collecting = len(words) > 1 and bool(re.fullmatch(r"python[\d.]*", words[0])) and words[1] != "-m"
            if collecting and words[1] == "-c" and words[2:]:
                code = words[2]
            elif collecting and words[1].endswith(".py"):
                argv = words[2:]
        elif collecting:
            output.append(line)
    return argv, code, "\n".join(output).strip()


def _is_pasted(node: ast.stmt, line: str) -> bool:
    if isinstance(node, ast.AnnAssign):  # `ValueError: bad` and `dtype: int64` parse
        return node.value is None
    if not isinstance(node, ast.Expr):
        return False
    names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)} - {"nan", "inf"}
    is_docstring = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    has_call = any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    return is_repr(line) or not (names or is_docstring or has_call)


def _clean(text: str) -> tuple[str, list[str]] | None:
    """Code without the traceback, output and magics that were pasted among it; and those."""
    text, *traceback = re.split(
        r"(?m)^(?=[ \t]*Traceback \(most recent|-{20,}$)", textwrap.dedent(text), maxsplit=1
    )
    lines = [
        _MAGIC.sub(r"\1", line)
        for line in text.split("\n")[:_MOST_LINES]
        if not re.match(r"\s*(!|%(?!time|prun))\S", line)
    ]
    pasted: list[str] = []
    for _ in range(_MOST_REPAIRS):
        tree = parse("\n".join(lines))
        if isinstance(tree, ast.Module):
            for node in reversed(tree.body):
                if _is_pasted(node, lines[node.lineno - 1]) and node.col_offset == 0:
                    pasted.append("\n".join(lines[node.lineno - 1 : node.end_lineno]))
                    del lines[node.lineno - 1 : node.end_lineno]
            code = "\n".join(lines).strip("\n").rstrip()
            return (code, pasted + traceback) if code else None
        if not lines or not tree.lineno:
            return None
        at = min(tree.lineno, len(lines)) - 1
        if half_width(lines[at]) != lines[at]:
            lines[at] = half_width(lines[at])
        else:
            pasted.append(lines.pop(at))
    return None


def _names(node: ast.AST) -> tuple[set[str], set[str]]:
    """The names used and the names bound, in any scope."""
    used, bound = set[str](), set[str]()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name):
            (used if isinstance(inner.ctx, ast.Load) else bound).add(inner.id)
        elif isinstance(inner, ast.alias):
            bound.add((inner.asname or inner.name).partition(".")[0])
        elif isinstance(inner, ast.arg):
            bound.add(inner.arg)
        elif isinstance(name := getattr(inner, "name", None), str):
            bound.add(name)
    return used, bound


def _modules(node: ast.AST) -> list[str]:
    imports = [inner for inner in ast.walk(node) if isinstance(inner, ast.Import | ast.ImportFrom)]
    names = [
        n
        for i in imports
        for n in ([a.name for a in i.names] if isinstance(i, ast.Import) else [i.module or ""])
    ]
    return list(dict.fromkeys(name.partition(".")[0] for name in names if name))


def _without_plotting(code: str, tree: ast.Module) -> str:
    lines, drawn = code.split("\n"), set(_PLOTTING)
    simple = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr | ast.Assign | ast.Import | ast.ImportFrom)
    )
    for node in sorted(simple, key=lambda node: node.lineno):
        used, bound = _names(node)
        alone = not lines[node.lineno - 1][: node.col_offset].strip()
        if alone and (drawn & used or _PLOTTING & set(_modules(node))):
            drawn |= bound
            stop = node.end_lineno or node.lineno
            lines[node.lineno - 1 : stop] = ["\0"] * (stop - node.lineno + 1)
            lines[node.lineno - 1] = " " * node.col_offset + "pass" if node.col_offset else "\0"
    return "\n".join(line for line in lines if line != "\0")


def _private_files(tree: ast.Module) -> list[str]:
    read, written = [], set()
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args):
        name = ast.unparse(call.func).rpartition(".")[2]
        texts = [
            arg.value for arg in call.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)
        ]
        first = call.args[0]
        if _WRITERS.fullmatch(name) or (
            name == "open" and re.search(r"['\"][wax]b?\+?['\"]", ast.unparse(call))
        ):
            written |= {
                ast.unparse(arg).strip("'").rpartition(".")[0] or ast.unparse(arg) for arg in call.args
            }
        elif _READERS.fullmatch(name) and name != "loads":
            if isinstance(first, ast.Constant) and texts and re.search(r"^[^\n]*\.\w{1,9}$|/", texts[0]):
                read.append(texts[0])
            elif isinstance(first, ast.Attribute) and re.match(r"args\.|(config|cfg)\.", ast.unparse(first)):
                read.append(ast.unparse(first))
    return [path for path in dict.fromkeys(read) if path.rpartition(".")[0] not in written]


def _finish(code: str, customary: Mapping[str, str]) -> Reproducer | None:
    tree = parse(code)
    if isinstance(tree, ast.Module):
        code = _without_plotting(code, tree)
        tree = parse(code)
    if not isinstance(tree, ast.Module) or not tree.body:
        return None
    used, bound = _names(tree)
    unknown = sorted(used - bound - set(dir(builtins)) - {"__file__"})
    known = {**{name: f"import {name}" for name in unknown if name in sys.stdlib_module_names}, **customary}
    added = [known[name] for name in unknown if name in known]
    whole = parse("\n".join(added))
    modules = _modules(tree) + (_modules(whole) if isinstance(whole, ast.Module) else [])
    defines = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return Reproducer(
        code="\n".join([*added, code.strip("\n")]) + "\n",
        imports=[module for module in dict.fromkeys(modules) if module not in sys.stdlib_module_names],
        files=_private_files(tree),
        undefined=[] if "*" in bound else [name for name in unknown if name not in known],
        never_called=bool(defines)
        and all(n in defines or isinstance(n, ast.Import | ast.ImportFrom) for n in tree.body),
    )


def _stands_alone(code: str, customary: Mapping[str, str]) -> bool:
    found = _finish(code, customary)
    return bool(found and found.code.strip() == code.strip() and found.imports and not found.undefined)


def extract(blocks: list[Block], customary: Mapping[str, str]) -> Reproducer | None:
    """Return the report's script, if it has one. `customary` gives the import for names that people leave unbound."""
    parts: list[str] = []
    outputs: list[tuple[str, str]] = []
    argv: list[str] | None = None
    for block in blocks:
        text, shown = block.text, list[str]()
        if block.kind == "shell":
            arguments, inline, printed = _transcript(text)
            argv = arguments if argv is None else argv
            text, shown = inline or "", [printed] if printed else []
        elif block.kind == "session":
            text, shown = _session(text)
        elif block.kind != "code":
            continue
        with suppress(RecursionError):
            code, pasted = _clean(text) or ("", [])
            # The last thing shown is the point; what comes before it only leads there.
            outputs += [
                (block.role if block.kind != "code" else "actual", each) for each in (shown + pasted)[-1:]
            ]
            # A later block that needs nothing from the earlier ones is a variant or a workaround.
            is_variant = any("(" in part for part in parts) and (
                _stands_alone(code, customary) or block.role == "expected"
            )
            if code and code not in parts and not is_variant:
                parts.append(code)
    with suppress(RecursionError):
        if reproducer := _finish("\n\n".join(parts), customary):
            reproducer.argv, reproducer.outputs = argv or [], outputs
            return reproducer
    return None
