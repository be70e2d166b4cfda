"""Changes of a script that may make it run, or bring a symptom out. Each gives None if it changes nothing."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import takewhile

from wheelhound.workflows.triage.reading.kinds import parse
from wheelhound.workflows.triage.reading.scripts import Reproducer, modules, names, printing, script, steps

_DISPLAYS = re.compile(r"\w*print|pp|ic|log|debug|info|write|echo|show|md|markdown")
RENDERERS = [f"_repr_{form}_" for form in ("mimebundle", "html", "markdown", "latex", "svg", "png")]
_RENDERING = f"""\
forms = {RENDERERS}
if not [getattr(value, form)() for form in forms if hasattr(value, form)]:
    raise SystemExit("Nothing was rendered")"""
_CATCHERS = re.compile(r"(assertRaises\w*|assert_raises\w*|raises)\(")


def _changed(reading: Reproducer, code: str, is_guess: bool = False) -> Reproducer | None:
    found = script(code, {}) if code != reading.code else None
    return found and replace(
        reading,
        code=found.code,
        imports=found.imports,
        files=found.files,
        undefined=found.undefined,
        never_called=found.never_called,
        is_guess=is_guess or reading.is_guess,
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
    tainted, lines, comments = set[str](), reading.code.split("\n"), [reading.cut_comments]

    if re.findall(r"(?m)^from (\w+)[\w.]* import \*", reading.code) == [module]:
        used, bound = names(ast.parse(reading.code))
        tainted |= used - bound - set(dir(builtins))

    def change(node: ast.stmt) -> list[ast.stmt]:
        if hasattr(node, "body"):
            return [node]
        used, bound = names(node)
        if modules(node) == [module] or used & tainted:
            tainted.update(bound)
            last, *below = lines[(node.end_lineno or node.lineno) - 1 :]
            own = [last, *takewhile(lambda line: line.lstrip().startswith("#"), below)]
            comments.extend(line.partition("#")[2] for line in own)
            return []
        tainted.difference_update(bound)
        return [node]

    code = _rewritten(reading, change)
    return _changed(replace(reading, is_cut=True, cut_comments="\n".join(comments)), code, is_guess=True)


def uncaught(reading: Reproducer) -> Reproducer | None:
    """Return it without what catches its errors: a check may pass because of the bug."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        is_check = isinstance(node, ast.With) and _CATCHERS.search(ast.unparse(node.items[0]))
        if isinstance(node, ast.With | ast.Try) and (is_check or isinstance(node, ast.Try)):
            return node.body
        return [node]

    return _changed(reading, _rewritten(reading, change), is_guess=True)


def called(reading: Reproducer) -> Reproducer | None:
    """Return it with the tests and commands run that it only defines."""
    tree, lines = ast.parse(reading.code), []
    used = names(tree)[0]
    for node in tree.body:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name in used:
            continue
        if not (reading.never_called or node.name.lower().startswith(("test", "main", "repro"))):
            continue
        is_command = any(re.match(r"click\.(command|group)\b", ast.unparse(d)) for d in node.decorator_list)
        if isinstance(node, ast.FunctionDef) and (is_command or not node.args.args):
            lines.append(f"{node.name}()")
        elif isinstance(node, ast.FunctionDef) and re.match(r"def test\w*\(self\)", ast.unparse(node)):
            lines += ["import unittest", f"{node.name}(unittest.TestCase())"]
        elif isinstance(node, ast.ClassDef) and any("TestCase" in ast.unparse(base) for base in node.bases):
            lines += [
                "import unittest",
                f"unittest.defaultTestLoader.loadTestsFromTestCase({node.name}).debug()",
            ]
    return _changed(reading, reading.code + "".join(f"{line}\n" for line in lines))


def showing(reading: Reproducer) -> Reproducer | None:
    """Return it printing the results that it drops: bare expressions, and what it assigns and never uses."""
    tree = ast.parse(reading.code)
    used = names(tree)[0]
    dropped = [
        node
        for node in steps(tree)
        if not isinstance(node.value, ast.Constant)
        and (
            isinstance(node, ast.Expr) or (isinstance(to := node.targets[0], ast.Name) and to.id not in used)
        )
    ]
    # A last expression is shown anyway, if nothing else is.
    if dropped == tree.body[-1:] and isinstance(dropped[0], ast.Expr) and "print" not in used:
        return None
    found = _changed(reading, printing(reading.code, dropped))
    return found and replace(found, is_probe=True)


def uncommented(reading: Reproducer, at: int) -> Reproducer | None:
    """Return it with the statement that is commented out on a line, counted from 0."""
    lines = reading.code.split("\n")
    lines[at] = re.sub(r"^(\s*)# ?", r"\1", lines[at])
    tree = parse(lines[at].strip())
    if isinstance(tree, ast.Module) and any(isinstance(n, ast.Call | ast.Assign) for n in ast.walk(tree)):
        return _changed(reading, "\n".join(lines), is_guess=True)
    return None


def without_import(reading: Reproducer, name: str) -> Reproducer | None:
    """Return it without the import of a name. It may be mistyped, or of no use."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        if not isinstance(node, ast.ImportFrom):
            return [node]
        kept = [alias for alias in node.names if alias.name != name]
        return [
            ast.ImportFrom(node.module, kept, node.level)
            if kept
            else ast.Import([ast.alias(node.module or "")])
        ]

    return _changed(reading, _rewritten(reading, change), is_guess=True)


def printing_for(reading: Reproducer, name: str) -> Reproducer | None:
    """Return it printing what it hands to a logger or a notebook's function that it never defines."""

    def change(node: ast.stmt) -> list[ast.stmt]:
        if not (isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call)):
            return [node]
        called = ast.unparse(call.func).split(".")
        if called[0] != name or not _DISPLAYS.fullmatch(called[-1]):
            return [node]
        return [ast.Expr(ast.Call(ast.Name("print"), call.args, []))]

    return _changed(reading, _rewritten(reading, change), is_guess=True)


def with_imports(reading: Reproducer, statements: list[str]) -> Reproducer | None:
    """Return it with imports that its writer left out."""
    makes_an_object = any("=" in statement for statement in statements)
    found = _changed(reading, "\n".join([*statements, reading.code]), is_guess=makes_an_object)
    return found and replace(found, has_stand_in=found.has_stand_in or makes_an_object)


def with_data(reading: Reproducer, name: str, text: str) -> Reproducer | None:
    """Return it with a name that it never binds standing for a text, such as the query above it."""
    if re.search(rf"\b{name}[(\[]|(?<!\.)\b{name}\.", re.sub(rf"\.{name}\b", "", reading.code)):
        return None  # it is used as something else
    found = _changed(reading, f"{name} = {text!r}\n{reading.code}", is_guess=True)
    return found and replace(found, data=text, has_stand_in=True)


def printing_with(reading: Reproducer, printer: str) -> Reproducer | None:
    """Return it showing a session's values with a function, given by its full name, in place of `repr`."""
    code = re.sub(r"\bprint\(repr\(", f"print({printer}(", reading.code)
    return _changed(reading, f"import {printer.partition('.')[0]}\n{code}") if code != reading.code else None


def with_namesake(reading: Reproducer, module: str, home: str) -> Reproducer | None:
    """Return it with a standard module's name taken from `home`, as for `datetime.now()` or Babel's `numbers`."""
    code = re.sub(rf"(?m)^import {re.escape(module)}$", f"from {home} import {module}", reading.code)
    return _changed(reading, code, is_guess=True) if module in sys.stdlib_module_names else None


def drawn(reading: Reproducer) -> Reproducer | None:
    """Return it with its figures drawn, which showing them does not do without a screen."""
    return _changed(reading, re.sub(r"\b(plt|pyplot)\.show\(\)", r"\1.gcf().canvas.draw()", reading.code))


def displayed(reading: Reproducer) -> Reproducer | None:
    """Return it with the value of its last line rendered, as a notebook does."""
    *before, last = ast.parse(reading.code).body
    if not isinstance(last, ast.Expr) or _RENDERING in reading.code:
        return None
    value = re.sub(r"(?s)^print\(repr(\(.*\))\)$", r"\1", ast.unparse(last))
    found = _changed(reading, "\n".join([*map(ast.unparse, before), f"value = {value}", _RENDERING]))
    return found and replace(found, is_probe=True)


def on_cpu(reading: Reproducer) -> Reproducer | None:
    code = re.sub(r"""(["'])(?:gpu|cuda)(?::\d)?\1""", r"\1cpu\1", reading.code)
    code = re.sub(r"CUDAPlace\(\d?\)", "CPUPlace()", code)
    return _changed(reading, re.sub(r"\.cuda\(\d?\)", ".cpu()", code), is_guess=True)


def failing_on(reading: Reproducer, warnings: Collection[str]) -> Reproducer | None:
    """Return it with the warnings that begin with these words made errors."""
    lines = [f"warnings.filterwarnings('error', {re.escape(words)!r})\n" for words in warnings]
    found = _changed(reading, "".join(["import warnings\n", *lines, reading.code])) if lines else None
    return found and replace(found, is_probe=True)


def without_step(reading: Reproducer, line: int) -> Reproducer | None:
    """Return it without the statement at this line, as a session goes on after an error."""
    lines = reading.code.split("\n")
    for node in ast.parse(reading.code).body[:-1]:
        if node.lineno <= line <= (node.end_lineno or 0):
            del lines[node.lineno - 1 : node.end_lineno]
    return _changed(reading, "\n".join(lines), is_guess=True)


def up_to(reading: Reproducer, line: int) -> Reproducer:
    """Return it without what follows the statement at this line. That may fail too, and would hide a fix."""
    ends = [node.end_lineno or 0 for node in ast.parse(reading.code).body if node.lineno <= line]
    return replace(reading, code="\n".join(reading.code.split("\n")[: max(ends)]) + "\n") if ends else reading
