"""Split a report into prose, code, sessions, shell transcripts and output, whether fenced or not."""

import ast
import re
import textwrap
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from wheelhound.workflows.triage.reading import roles
from wheelhound.workflows.triage.reading.kinds import (
    COMMAND,
    DATA_LANGUAGES,
    PYTHON_PROMPT,
    SHELL_PROMPT,
    STATEMENT,
    Kind,
    has_open_bracket,
    is_call,
    is_printed_by,
    is_repr,
    kind_of,
    makes_an_object,
    parse,
)
from wheelhound.workflows.triage.reading.roles import Role

_FENCE = re.compile(r"\s*(?:> ?)*(`{3,}|~{3,})\s*([\w+-]*)[^`]*$")
_LISTED_COMMAND = re.compile(
    r"""\s*(?:\d+\. |[-*] )?(?:[Rr]un:? )?`?(python[\d.]* -c (['"]).*\2)(?: *[>|][^`]*)?`?\.?\s*"""
)
_QUOTATION = re.compile(r"\A\s*> ?(?!>)")
_ANNOUNCES = re.compile(r"(?i)(output|result|get|got|print|输出|结果)[^\n]{0,12}[:：]\s*\Z")
_NAMES_OUTPUT = re.compile(
    r"(?i)\W*(?!save|use|given|take|load|parse)([\w']+ ){0,4}"
    r"(results?|outputs?|prints|gives|produces|get|getting|输出|结果)( is)?\W*"
    r"|.*\b(gives?|prints?|produces?|get|results in) (the|this) (following )?(\(?\w+\)? )?(output|result)\W*"
)
_SAYS_IT_PRINTS = re.compile(r"(?i)(\b(prints?|printed|outputs?|results?|gives|produces)|输出|结果)\W*$")
_OUTPUT_LABEL = re.compile(
    r"(?i)\A(?:#+ *(?:output|prints|输出)[:：]\s+|(?:output|输出)[:：]? *\n|the (?:output|result) is:\s+)"
)
_HERE_DOCUMENT = re.compile(r"""(?ms)\A.*?\bpython[\d.]* (?:- )?<<-? *['"]?(\w+)['"]?\n(.*?)\n\1$""")
_OUTPUT_BANNER = re.compile(r"(?i)[-=]{3,} *(output|result|输出|结果) *[-=]{3,}")
_LONE_VALUE = re.compile(r"""\s*(?:`{1,3}([^`]+)`{1,3}|('[^']*'|"[^"]*"))\s*""")
_PLAIN_VALUE = re.compile(r"\[[^a-zA-Z]*|-?\d+(\.\d+)?\s*|True|False")
_CALL = re.compile(r"[\w.]+\(.*\)\s*")
_ACTS = re.compile(r"\bimport |\w\(")
HEADING = re.compile(r"(?m)^(?:#{1,6} +(.*)|\*\*([^*\n]*)\*\*:?)$")
# A first line without a # is a title only if it is no sentence, no label, and does not point at what follows.
_TITLE = re.compile(
    r"\A\s*(?:# .*|(?!.*\b(?i:this|these|following|below|here|what|expected)\b)"
    r"[^#*\s]\S*(?: \S+){3,}(?<![:：.。!])(?<! be)(?<! is) *\n(?=\n|\Z))"
)
_QUOTED_PROMPT = re.compile(r"(?m)^> > > (.*)")  # how a session without a fence was once stored
_SHORT_PROMPT = re.compile(r"(?m)^> +(?=import |from \S+ import |\w+ = |[a-z_][\w.]*\(.*\) *$)(?!array\()")
_QUOTED_LINES = re.compile(r"(?m)(?:^>(?: .*)?$\n?){2,}")
_WRAPPED_WISH = re.compile(r"\b(should|must|would|expect|expected|to|not|be) *\n(?=[a-z`])")
_IN_A_TRACEBACK = re.compile(r'\s*(Traceback \(most recent call last\)|File "[^"]+", line \d+, in \S+$)')
_WARNS = re.compile(r".*\.py:\d+: \w*Warning: ")  # the line that it came from follows
_UNCLOSED = re.compile(r"(?m)(^```\w+\n(?:(?!```|### ).*\n)+)(?=### .*\n+```\w)")  # up to a form's next field
_MOST_BLOCKS = 500


@dataclass
class Block:
    kind: Kind
    text: str
    lead: str = ""  # the prose just before it

    heading: str = ""  # of its section
    language: str = ""
    is_approved: bool = False  # by the words just after it
    is_reference: bool = False  # the line before it names the good version, or another library
    follows_title: bool = False

    @property
    def label(self) -> str:
        """The line before it."""
        return self.lead.strip().rpartition("\n")[2][-200:]

    @property
    def role(self) -> Role:
        """Whether the nearest words present it as what should happen, or as what does."""
        if self.is_approved:
            return "expected"
        label = "" if self.follows_title else self.label
        # The good version counts as a heading would, since the line may go on: "1.2 worked, but now".
        heading = "expected" if self.is_reference else self.heading
        if self.kind in ("code", "session"):
            return roles.of_code(self.text, label, heading)
        return roles.of_output(self.text, label, heading)


def _continues(code: list[str], line: str) -> bool:
    if any("\n".join(code).count(quotes) % 2 for quotes in ('"""', "'''")):
        return True  # inside a string
    if not line.strip() or line[0] in " \t)]}#%!" or STATEMENT.match(line):
        return not re.match(r"#{2,6} |!\[", line)
    if re.match(r"(for|while|if|elif|with|try|else|except|finally)\b.*:\s*(#.*)?$", line):
        return True
    tree = parse(line)
    if isinstance(tree, ast.Module) and tree.body and line.isascii():
        node = tree.body[0]
        is_word = isinstance(node, ast.Expr) and isinstance(
            node.value, ast.Name | ast.Constant | ast.List | ast.Compare
        )
        if code and _CALL.fullmatch(code[-1]) and _PLAIN_VALUE.fullmatch(line):
            return True  # its result, as a session without prompts has it
        return not (
            is_word or isinstance(node, ast.AnnAssign) or is_repr(line) or re.match(r"[A-Z]\w* \(", line)
        )
    # A call that goes on over several lines, or one of those lines.
    recent = "\n".join([*code[-50:], line if re.match(r"[a-zA-Z_][\w.]*\(", line) else ""])
    return has_open_bracket(recent)


def _unfenced(lines: list[str]) -> list[Block]:
    blocks: list[Block] = []
    at = 0
    while at < len(lines):
        line, stop = lines[at], at + 1
        kind: Kind = "prose"
        if PYTHON_PROMPT.match(line) or (SHELL_PROMPT.match(line.strip()) and COMMAND.search(line[1:])):
            kind = "session" if PYTHON_PROMPT.match(line) else "shell"
            while stop < len(lines) and (
                lines[stop].strip() or any(map(PYTHON_PROMPT.match, lines[stop + 1 : stop + 2]))
            ):
                stop += 1
        elif command := _LISTED_COMMAND.fullmatch(line):
            quoted = list(takewhile(_QUOTATION.match, islice(lines, stop, None)))
            output = [_QUOTATION.sub("", each) for each in quoted]
            blocks.append(Block("shell", "\n".join([command[1], *output])))
            at = stop + len(quoted)
            continue
        elif _IN_A_TRACEBACK.match(line):
            kind = "output"
            while (
                stop < len(lines)
                and not re.match(r"\s*[\w.]+(Error|Exception)\b", lines[stop - 1])
                and lines[stop].strip()
            ):
                stop += 1
        elif _WARNS.match(line) and "".join(lines[stop : stop + 1]).startswith("  "):
            kind, stop = "output", stop + 1
        elif line.strip() and _OUTPUT_BANNER.fullmatch("\n".join(lines[max(at - 2, 0) : at]).strip()):
            kind = "output"
            while stop < len(lines) and lines[stop].strip():
                stop += 1
        elif _is_announced_value(line, lines[max(at - 2, 0) : at]):
            kind = "output"
            while stop < len(lines) and re.match(r" +\S|\[", lines[stop]):
                stop += 1
        elif (value := _LONE_VALUE.fullmatch(line)) and not _is_code(value[1] or ""):
            blocks.append(Block("output", value[1] or value[2]))
            at = stop
            continue
        elif (
            STATEMENT.match(line)
            or (is_call(line) and not _ANNOUNCES.search("\n".join(lines[max(at - 2, 0) : at])))
        ) and (line.isascii() or isinstance(parse(line.strip()), ast.Module) or _is_miskeyed(line)):
            while stop < len(lines) and _continues(lines[max(at, stop - 50) : stop], lines[stop]):
                stop += 1
            is_alone = not "".join(lines[at + 1 : stop]).strip()
            is_sentence = is_alone and not isinstance(parse(line.strip()), ast.Module)
            kind = "prose" if is_sentence else "code"
        blocks.append(Block(kind, "\n".join(lines[at:stop])))
        at = stop
    return blocks


def _is_code(span: str) -> bool:
    """Tell whether a span on a line of its own is a step or a name, and so no output."""
    is_name = re.fullmatch(r"[A-Za-z_][\w-]*([./][\w./-]+)+|[\w-]+ ?[=>]=.*|([\w-]+=)?v?\d+\.\d+\.\w+", span)
    return bool(span and (is_name or is_call(span) or kind_of(span, "") != "output"))


def _is_announced_value(line: str, before: list[str]) -> bool:
    is_value = is_repr(line) or _PLAIN_VALUE.fullmatch(line)
    return bool(is_value and _ANNOUNCES.search("\n".join(before)))


def _is_miskeyed(line: str) -> bool:
    """Code typed with a Chinese keyboard's punctuation, and not a Chinese sentence."""
    return not re.search("[\u4e00-\u9fff]", line.partition("#")[0])


def _unquoted(line: re.Match[str]) -> str:
    is_typed = STATEMENT.match(line[1]) or is_call(line[1])
    return f">>> {line[1]}" if is_typed and not is_repr(line[1]) else line[1]


def _fenced_if_code(quotation: re.Match[str]) -> str:
    text = re.sub(r"(?m)^> ?", "", quotation[0])
    is_code = STATEMENT.match(text) and "(" in text and isinstance(parse(text), ast.Module)
    return f"```\n{text}\n```\n" if is_code else quotation[0]


def _with_fences(text: str) -> str:
    """Mend the markup: a fence closed twice or never, single backticks around many lines, and bold prompts."""
    text = re.sub(r"(?m)^(```\n)```\n(?=\n+### )", r"\1", text) if text.count("```") % 2 else text
    text = _UNCLOSED.sub(r"\1```\n", text) if text.count("```") % 2 else text
    text = re.sub(r"(?m)^`\n?((?:import|from|>>>) [^`]*\n[^`]*)`[ \t]*$", r"```\n\1\n```", text)
    text = _QUOTED_PROMPT.sub(_unquoted, text)
    text = _QUOTED_LINES.sub(_fenced_if_code, text) if "```" not in text else text
    text = re.sub(r"(?m)^Exception has occurred: (\w+).*\n(?=[^\s`])", r"\1: ", text)  # as VS Code shows it
    text = re.sub(r"(?m)^>>>?(?=[A-Za-z_][\w.]*\(.*\)$)", ">>> ", text)
    return re.sub(r"(?m)^\*\*(>>> [^*]*)\*\*$", r"\1", text)


def _inside_a_fence(lines: list[str]) -> str:
    """Return a block's text, without its language on a line of its own, and with its prompts as Python prints them."""
    text = textwrap.dedent("\n".join(lines)).strip("\n").rstrip()
    text = re.sub(r"(?m)^\(\w+\) ?(?=>>>)", "", text)  # an editing mode, or a venv
    text = re.sub(r"(?m)^[>.](?=(>>>|\.\.\.) )", "", text) if text.startswith(">>>> ") else text  # PyPy's
    text = re.sub(r"\A *\.\.\.: ", "In [1]: ", text)  # copied from its second line on
    text = re.sub(r"(?m)(?<=[\].]: )In \[\d+\]: ", "", text)  # one session pasted into another
    if _SHORT_PROMPT.match(text):
        text = _SHORT_PROMPT.sub(">>> ", text)
    text = _HERE_DOCUMENT.sub(r"\2", text)
    text = re.sub(r"\A[Pp]ython\n(?!Python \d)", "", text)
    return re.sub(
        r"(?m)^(?:>>>(?=[A-Za-z_])|>> (?=[A-Za-z_][\w.]*(?:[(\[]| = |$)|import |from ))", ">>> ", text
    )


def _has_a_statement(text: str) -> bool:
    """Tell whether a text parses, or has a line that does and is a step."""
    lines = (line.strip() for line in text.split("\n") if STATEMENT.match(line))
    return any(isinstance(parse(each), ast.Module) for each in (text, *lines))


def _is_commented_out(output: str, report: str) -> bool:
    """Tell whether the reporter put a # before each line of an output. It may also be what the code prints."""
    is_marked = "\n" in output and all(line.startswith("# ") for line in output.split("\n"))
    return is_marked and not re.search(r"""(?i)comment|head(er|ing)|markdown|注释|['"]#""", report)


def split(text: str) -> list[Block]:
    found: list[Block] = []
    outside: list[str] = []
    lines = iter(_with_fences(text).split("\n"))
    for line in lines:
        if not (fence := _FENCE.match(line)):
            outside.append(line)
            continue
        found += _unfenced(outside)
        first = line.partition(fence[1])[2]
        outside, inside = [], [first] if STATEMENT.match(first) and first.strip() != fence[2] else []
        language = "" if inside else fence[2].lower()
        for inner in lines:
            if (last := re.sub(r"(</\w+>)+$", "", inner.rstrip())).endswith(fence[1]):
                inside.append(last.rstrip(fence[1][0]))
                break
            inside.append(inner)
        if line.lstrip().startswith(">"):
            inside = [re.sub(r"^\s*> ?", "", inner) for inner in inside]
        if body := _inside_a_fence(inside):
            kind = kind_of(body, language)
            above = next((block for block in reversed(found) if block.kind != "prose"), None)
            if kind == "code" and above and above.kind == "code" and is_printed_by(above.text, body):
                kind = "output"
            if kind == "output":
                body = _OUTPUT_LABEL.sub("", body)
                if above and _is_commented_out(body, text):
                    body = re.sub(r"(?m)^# ", "", body)
            found.append(Block(kind, body, language=language))
    for upper, lower in pairwise(block for block in found if block.kind != "prose"):
        if upper.kind == lower.kind == "code" and is_printed_by(lower.text, upper.text):
            upper.kind = "output"
    merged: list[list[Block]] = []
    for block in found + _unfenced(outside):
        if merged and block.kind == merged[-1][0].kind == "prose":
            merged[-1].append(block)
        else:
            merged.append([block])
    blocks = [
        replace(group[0], text="\n".join(block.text for block in group)) for group in merged[:_MOST_BLOCKS]
    ]
    for block in (block for block in blocks if block.kind == "prose"):
        block.text = _WRAPPED_WISH.sub(r"\1 ", block.text)
    for before, block in pairwise(blocks):
        if block.kind == "prose" and (approval := roles.approval(block.text)):
            # The sentence says nothing of what follows it.
            before.is_approved, block.text = True, block.text.removeprefix(approval)
        block.lead = before.text if before.kind == "prose" else ""
        is_data = block.language in DATA_LANGUAGES or (block.kind == "code" and not _ACTS.search(block.text))
        if is_data and _NAMES_OUTPUT.fullmatch(block.label):
            block.kind = "output"  # such as TOML, which has assignments too
        elif (
            block.kind == "code" and _SAYS_IT_PRINTS.search(block.label) and not _has_a_statement(block.text)
        ):
            block.kind = "output"
        # The title is about the whole report: "Parsing should work" makes no block a wish.
        lead = _TITLE.sub("", block.lead) if before is blocks[0] else block.lead
        block.follows_title = lead != block.lead and not lead.strip()
        block.heading = "".join([(before.heading,), *HEADING.findall(lead)][-1])
    if all(block.kind in ("prose", "output") for block in blocks):
        # With no code that could have printed it, `Range(">1")` is the code.
        calls = (block for block in blocks if block.kind == "output" and makes_an_object(block.text))
        for block in islice(calls, 1):
            block.kind = "code"
    return blocks
