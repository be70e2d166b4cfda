"""What a script needs, and changes that may make it run."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from wheelhound.workflows.triage.reading.blocks import parse

_READERS = re.compile(r"open|load\w*|read_\w+|imread|fromfile|genfromtxt|open_dataset|Config")
_WRITERS = re.compile(r"save\w*|to_\w+|dump|write\w*|tofile|Path")
_CATCHERS = re.compile(r"(assertRaises\w*|assert_raises\w*|raises)\(")


@dataclass(frozen=True)
class Reproducer:
    """One reading of a report's code."""

    code: str
    argv: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # what the reporter saw it print, all of it
    imports: list[str] = field(default_factory=list)  # third-party
    files: list[str] = field(default_factory=list)  # read, and never written
    undefined: list[str] = field(default_factory=list)
    never_called: bool = False
    is_guess: bool = False  # we changed what it does, so its passing proves nothing
    is_probe: bool = False  # we made it fail on warnings, so its failing otherwise says nothing
    is_supplied: bool = False  # not the reporter's, so its own checks are no symptom

    @property
    def is_complete(self) -> bool:
        return not (self.files or self.undefined or self.never_called)


def names(node: ast.AST) -> tuple[set[str], set[str]]:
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


def modules(node: ast.AST) -> list[str]:
    imports = [inner for inner in ast.walk(node) if isinstance(inner, ast.Import | ast.ImportFrom)]
    names = [
        n
        for i in imports
        for n in ([a.name for a in i.names] if isinstance(i, ast.Import) else [i.module or ""])
    ]
    return list(dict.fromkeys(name.partition(".")[0] for name in names if name))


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


def script(code: str, customary: Mapping[str, str]) -> Reproducer | None:
    """Return code that parses as a script. `customary` gives the import for names that people leave unbound."""
    tree = parse(code)
    if not isinstance(tree, ast.Module) or not tree.body:
        return None
    used, bound = names(tree)
    unknown = sorted(used - bound - set(dir(builtins)) - {"__file__"})
    # A name that is called is no module: `datetime(2020, 1, 1)`, or a package's `array([1])`.
    calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    standard = {name: f"import {name}" for name in set(unknown) & sys.stdlib_module_names - calls}
    known = {**standard, **customary}
    known |= {name: f"from {name} import {name}" for name in calls if known.get(name) == f"import {name}"}
    added = [known[name] for name in unknown if name in known]
    imported = modules(tree) + modules(ast.parse("\n".join(added)))
    defines = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    # A decorator runs the package's code on a class, as it defines it.
    is_inert = not any(isinstance(node, ast.ClassDef) and node.decorator_list for node in defines)
    return Reproducer(
        code="\n".join([*added, code.strip("\n")]) + "\n",
        imports=[module for module in dict.fromkeys(imported) if module not in sys.stdlib_module_names],
        files=_private_files(tree),
        undefined=[] if "*" in bound else [name for name in unknown if name not in known],
        never_called=bool(defines)
        and is_inert
        and all(n in defines or isinstance(n, ast.Import | ast.ImportFrom) for n in tree.body),
    )


def _changed(reading: Reproducer, code: str, is_guess: bool = False) -> Reproducer | None:
    found = script(code, {}) if code != reading.code else None
    return found and replace(
        found, argv=reading.argv, shown=reading.shown, is_guess=is_guess or reading.is_guess
    )


def _rewritten(reading: Reproducer, change: Callable[[ast.stmt], list[ast.stmt]]) -> str:
    """Return the code with each statement, at any depth, replaced by what `change` gives for it."""
    tree = ast.parse(reading.code)
    before = ast.dump(tree)

    def visit(node: ast.AST) -> None:
        for part in ("body", "orelse", "finalbody"):
            if isinstance(body := getattr(node, part, None), list) and body:
                kept = [new for old in body for new in change(old)]
                for statement in kept:
                    visit(statement)
                setattr(node, part, kept or [ast.Pass()])

    visit(tree)
    return reading.code if ast.dump(tree) == before else ast.unparse(tree) + "\n"


def without_module(reading: Reproducer, module: str) -> Reproducer | None:
    """Return it without all that rests on a module, such as plotting or a comparison with another library."""
    tainted = set[str]()

    def change(node: ast.stmt) -> list[ast.stmt]:
        if hasattr(node, "body"):
            return [node]
        used, bound = names(node)
        if modules(node) == [module] or used & tainted:
            tainted.update(bound)
            return []
        tainted.difference_update(bound)
        return [node]

    return _changed(reading, _rewritten(reading, change), is_guess=True)


def uncaught(reading: Reproducer) -> Reproducer | None:
    """Return it without what catches its errors: a check may pass because of the bug."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        is_check = isinstance(node, ast.With) and _CATCHERS.search(ast.unparse(node.items[0]))
        if isinstance(node, ast.With | ast.Try) and (is_check or isinstance(node, ast.Try)):
            return node.body
        return [node]

    return _changed(reading, _rewritten(reading, change), is_guess=True)


def called(reading: Reproducer) -> Reproducer | None:
    """Return it with its tests run, if it only defines them."""
    lines = []
    for node in ast.parse(reading.code).body if reading.never_called else ():
        if isinstance(node, ast.FunctionDef) and not node.args.args:
            lines.append(f"{node.name}()")
        elif isinstance(node, ast.ClassDef) and any("TestCase" in ast.unparse(base) for base in node.bases):
            lines += [
                "import unittest",
                f"unittest.defaultTestLoader.loadTestsFromTestCase({node.name}).debug()",
            ]
    return _changed(reading, reading.code + "".join(f"{line}\n" for line in lines))


def with_imports(reading: Reproducer, statements: list[str]) -> Reproducer | None:
    """Return it with imports that its writer left out."""
    return _changed(reading, "\n".join([*statements, reading.code]))


def drawn(reading: Reproducer) -> Reproducer | None:
    """Return it with its figures drawn, which showing them does not do without a screen."""
    return _changed(reading, re.sub(r"\b(plt|pyplot)\.show\(\)", r"\1.gcf().canvas.draw()", reading.code))


def on_cpu(reading: Reproducer) -> Reproducer | None:
    code = re.sub(r"""(["'])(?:gpu|cuda)(?::\d)?\1""", r"\1cpu\1", reading.code)
    return _changed(reading, re.sub(r"CUDAPlace\(\d?\)", "CPUPlace()", code), is_guess=True)


def failing_on(reading: Reproducer, warnings: Collection[str]) -> Reproducer | None:
    """Return it with the warnings that begin with these words made errors."""
    lines = [f"warnings.filterwarnings('error', {re.escape(words)!r})\n" for words in warnings]
    found = _changed(reading, "".join(["import warnings\n", *lines, reading.code])) if lines else None
    return found and replace(found, is_probe=True)


def up_to(reading: Reproducer, line: int) -> Reproducer:
    """Return it without what follows the statement at this line. That may fail too, and would hide a fix."""
    ends = [node.end_lineno or 0 for node in ast.parse(reading.code).body if node.lineno <= line]
    return replace(reading, code="\n".join(reading.code.split("\n")[: max(ends)]) + "\n") if ends else reading
