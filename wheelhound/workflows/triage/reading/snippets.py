"""The pieces of code in a report, each with what the reporter saw it print."""

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wheelhound._core.text import half_width
from wheelhound.workflows.triage.reading.blocks import PYTHON_PROMPT, Block, is_repr, parse
from wheelhound.workflows.triage.reading.quotes import in_comment, is_about_versions
from wheelhound.workflows.triage.reading.transcripts import transcript

_CONTINUATION = re.compile(r"\s*\.\.\.+:?(?: |$)")
_AROUND_A_VALUE = re.compile(
    r"^Out ?\[\d+\]: ?|(?<=\S) +# [^'\"]*$|(?<=\S)  +# .*| +<-+ .*"
)  # the reporter's remarks too
_NO_VALUE = re.compile(r"CPU times:|Wall time:|.{1,40} per loop|\s*# ")
_MAGIC = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?:-\w ?\d*\s+)*")
_IN_A_SENTENCE = re.compile(
    r"(?<![\w.])(?:import |from [\w.]+ import |[A-Za-z_][\w.]*(?: = |=[\w.]+\(|\())", re.ASCII
)
_ARROW = re.compile(r" +<--+ .*")
_MARKED = re.compile(r"(?i)(#|<-+) .*\b(wrong|incorrect|bug|should|not \w* ?correct)")
_Step = tuple[list[str], list[str]]  # what was typed, and what that showed
_MOST_LINES = 3000
_MOST_REPAIRS = 60


@dataclass
class Snippet:
    code: str
    is_contrast: bool = False  # it shows what works, or what should happen
    in_sentence: bool = False
    shown: list[str] = field(default_factory=list)
    commented: list[str] = field(
        default_factory=list
    )  # values in its comments, which may be wished for or seen
    expected: list[str] = field(default_factory=list)


def _echoed(statement: str) -> str:
    """Return a statement that prints its value, as a session would."""
    tree = parse(statement)
    last = tree.body[-1] if isinstance(tree, ast.Module) and tree.body else None
    if not isinstance(last, ast.Expr) or re.match(r"p?print\(|.*\.(info|print\w*|show)\(", ast.unparse(last)):
        return statement
    return "\n".join([*statement.split("\n")[: last.lineno - 1], f"print(repr({ast.unparse(last)}))"])


def _without_contrasts(steps: list[_Step]) -> list[_Step]:
    """Drop the steps that raise before one that is marked as the wrong one. They show what it should do."""
    marked = [at for at, (lines, output) in enumerate(steps) if _MARKED.search("\n".join(lines + output))]
    raising = [at for at, (_, output) in enumerate(steps) if any("Traceback (" in line for line in output)]
    if not marked or set(marked) & set(raising):
        return steps
    return [step for at, step in enumerate(steps) if at not in raising or at > marked[0]]


def _session(text: str) -> tuple[str, list[str]]:
    """The code, which prints each value that the session showed; and what it showed."""
    steps: list[_Step] = []
    for line in text.split("\n"):
        if prompt := PYTHON_PROMPT.match(line):
            steps.append(([line[prompt.end() :]], []))
        elif steps and not steps[-1][1] and (more := _CONTINUATION.match(line)):
            steps[-1][0].append(line[more.end() :])
        elif steps and line.strip() and not _NO_VALUE.match(line):
            steps[-1][1].append(line)
    before = text[: next((m.start() for m in re.finditer(r"(?m)^[ \t]*(>>>|In ?\[)", text)), 0)]
    code, shown = [before] if re.search(r"(?m)^(import|from) ", before) else [], []
    for lines, output in _without_contrasts(steps):
        typed = (_ARROW.sub("", _MAGIC.sub(r"\1", line)) for line in lines)
        statement = textwrap.dedent("\n".join(typed)).rstrip()
        if re.fullmatch(r"(quit|exit)\(\)", statement):
            break
        code.append(_echoed(statement) if output else statement)
        if output and "version" not in statement:
            shown.append("\n".join(_AROUND_A_VALUE.sub("", line) for line in output).strip())
    return "\n".join(code), shown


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


def _with_comments(snippet: Snippet) -> Snippet:
    """Take the values in the comments beside and below each expression, and have those expressions print."""
    lines = snippet.code.split("\n")
    for node in reversed(ast.parse(snippet.code).body):
        if not isinstance(node, ast.Expr) or node.col_offset:
            continue
        end = node.end_lineno or node.lineno
        beside = lines[end - 1].encode()[node.end_col_offset :].decode().partition("#")[2]
        below = []
        for line in lines[end:]:
            if not line.startswith("#"):
                break
            below.append(line[1:])
        seen, bare, expected = in_comment(beside or "\n".join(below))
        if seen or bare or expected:
            lines[node.lineno - 1 : end] = [_echoed("\n".join(lines[node.lineno - 1 : end]))]
            snippet.shown[:0], snippet.commented[:0], snippet.expected[:0] = seen, bare, expected
    snippet.code = "\n".join(lines)
    return snippet


def _in_sentences(prose: str) -> Iterator[Snippet]:
    for line in half_width(prose).split("\n"):
        spans = re.findall(r"`([^`]+)`", line)
        if not spans and (start := _IN_A_SENTENCE.search(line)):
            # Up to where Chinese goes on, or to the end of the sentence.
            spans = [re.split(r"[\u3000-\u303f\u4e00-\u9fff]", line[start.start() :])[0].rstrip(" .,;")]
        for span in spans:
            tree = parse(span.strip())
            # A mention such as `merge()` or `axis=1` is no step.
            if isinstance(tree, ast.Module) and re.search(r"^(import|from) | = |\w\([^)]", span.strip()):
                yield Snippet(span.strip(), in_sentence=True)


def _of_block(block: Block) -> Snippet | None:
    text, shown = block.text, list[str]()
    if block.kind == "shell":
        _, inline, printed = transcript(text)
        text, shown = inline or "", [printed] if printed else []
    elif block.kind == "session":
        text, shown = _session(text)
    code, pasted = _clean(text) or ("", [])
    if not code:
        return None
    return _with_comments(Snippet(code, block.role == "expected", shown=shown + pasted[-1:]))


def snippets(blocks: list[Block]) -> list[Snippet]:
    """Return them in order. An output goes with the code right before it."""
    found: list[Snippet] = []
    waiting: Snippet | None = None  # for its output
    approved: Snippet | None = None
    for block in blocks:
        with suppress(RecursionError):
            if block.kind == "prose":
                found += _in_sentences(block.text[:20_000])
            elif block.kind in ("code", "session", "shell") and (snippet := _of_block(block)):
                found.append(snippet)
                waiting = None if snippet.shown else snippet
            elif waiting and block.is_approved:
                waiting.is_contrast = True  # unless the output that is complained of follows
                approved = waiting
            elif waiting and block.role == "actual" and not is_about_versions(block):
                printed = {"shell": transcript(block.text)[2], "output": block.text}.get(block.kind)
                if printed:
                    waiting.shown.append(printed)
                    waiting.is_contrast &= waiting is not approved
                    waiting = None
    return found
