"""Pure: edits that shorten a script in one step. They may change what it does, so each result is run."""

import ast
import builtins
import symtable
from collections import Counter
from collections.abc import Collection, Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NOT_INLINED = (ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)


def _blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list) and block:
                yield block


def _reads(tree: ast.AST) -> Counter[str]:
    return Counter(
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Store)
    )


def uses(source: str) -> int:
    return _reads(ast.parse(source)).total()


def unbound(source: str) -> set[str]:
    """Return the global names that a script reads and binds nowhere."""
    read, bound, tables = set[str](), set(dir(builtins)), [symtable.symtable(source, "", "exec")]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is tables[0] or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (bound if is_bound else read).add(symbol.get_name())
    return read - bound


def cut_after(source: str, numbers: Collection[int]) -> str:
    """Return a script without what follows these lines in their blocks."""
    tree = ast.parse(source)
    for block in _blocks(tree):
        holders = [
            i
            for i, each in enumerate(block)
            if any(each.lineno <= n <= (each.end_lineno or 0) for n in numbers)
        ]
        del block[holders[-1] + 1 if holders else len(block) :]
    return ast.unparse(tree)


def _defined(statement: ast.stmt) -> list[str] | None:
    """Return the names that a statement defines, if it does nothing else."""
    if isinstance(statement, _DEFINITIONS) and not statement.decorator_list:
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom) and statement.names[0].name != "*":
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return []
    if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant | ast.Name):
        names = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        return names if len(names) == len(statement.targets) else None
    return None


def pruned(source: str) -> str:
    """Return a script without the functions, classes, imports and constants that nothing in it reads."""
    tree = ast.parse(source)
    while True:
        read = _reads(tree)
        kept = [
            each for each in tree.body if (names := _defined(each)) is None or any(read[n] for n in names)
        ]
        if len(kept) == len(tree.body):
            return ast.unparse(tree)
        tree.body = kept


def _assigned(target: str, value: ast.expr) -> list[ast.stmt]:
    return [] if target == ast.unparse(value) else ast.parse(f"{target} = ({ast.unparse(value)})").body


def _in_place_of(statement: ast.stmt, function: ast.FunctionDef) -> list[ast.stmt] | None:
    """Return the function's body as a stand-in for a statement that only calls it."""
    call = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
    if not (isinstance(call, ast.Call) and ast.unparse(call.func) == function.name):
        return None
    names, last = [each.arg for each in function.args.args], function.body[-1]
    given = dict(zip(names[::-1], function.args.defaults[::-1], strict=False))
    given |= dict(zip(names, call.args, strict=False)) | {k.arg or "": k.value for k in call.keywords}
    body = function.body[:-1] if isinstance(last, ast.Return) else function.body
    if set(given) != set(names) or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    if any(isinstance(node, _NOT_INLINED) for each in body for node in ast.walk(each)):
        return None
    read = _reads(function)
    made = [line for name in names if read[name] for line in _assigned(name, given[name])] + body
    if isinstance(last, ast.Return) and last.value:
        target = ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
        made += _assigned(target, last.value) if target else [ast.Expr(last.value)]
    return made or [ast.Pass()]


def inlined(source: str) -> Iterator[str]:
    """Yield the script with one of the functions that it calls only once written out in that place."""
    for number, each in enumerate(ast.parse(source).body):
        tree = ast.parse(source)
        if not isinstance(each, ast.FunctionDef) or each.decorator_list or _reads(tree)[each.name] != 1:
            continue
        del tree.body[number]
        for block in _blocks(tree):
            for at, statement in enumerate(list(block)):
                if body := _in_place_of(statement, each):
                    block[at : at + 1] = body
                    yield ast.unparse(tree)
