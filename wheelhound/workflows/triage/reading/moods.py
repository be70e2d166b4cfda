"""Whether the words around a version praise it or complain of it."""

import re

_BAD = re.compile(
    r"(?i)\b(?:not|n't|no longer|stopped) work\w*|n't work|fail\w*|broke\w*|breaks?|crash\w*"
    r"|segfaults?|regress\w*|raises?\b|throws?"
    r"|\bbad\b|wrong|error|\bbug\b|since|start\w*|upgrad\w*|updat\w*|introduced"
    r"|affected|reproduc\w*|happens|occurs|does it|hangs|until"
    r"|before(?! (?:with|in|on|under)\b)|after|prior to|^\s*but not"
    r"|不正常|不行|不对|报错|出现|出错|失败|崩溃|升级|(?<!没)有(?:此|该|这个)?问题|异常|存在|复现"
)
_GOOD = re.compile(
    r"(?i)no (?:error|problem|issue|crash)s?"
    r"|(?:(?:error|bug|crash) (?:does|did|is|was) ?)?(?:not|n't) "
    r"(?:fail|crash|happen|raise|occur|reproduce|present\b)\w*"
    r"|\bwork(?:s|ed|ing)?\b|\bfine\b|\bok(?:ay)?\b|green"
    r"|(?<!when )(?<!\bis )(?<!\bbe )(?<!\bif )\bpass(?:es|ed)\b(?! (?:to|an?|as|only)\b)"
    r"|\bgood\b|\bcorrect(?:ly(?: rais\w+)?)?\b|used to|downgrad\w*"
    r"|roll\w* back|revert\w* to|last known|as expected"
    r"|(?<!不)正常|没有?(?:此|该|这个)?问题|无此问题|不报错|不会|恢复|回退|降级|(?<!不)正确|可以(?!.{0,4}复现)"
    r"|\bfixed\b|resolved|(goes|went) away|消失|(?<![未没有])(解决|修复)"
)
# Before a word of praise in the same clause, these turn it into a complaint.
_WITHHELD = re.compile(
    r"(?i)(?:\bnot|n['’]t|\bcannot|\bnever|\bno longer|\b(?:fails?|failed|unable) to|\bshould|\bsupposed to"
    r"|\bexpect(?:ed)?(?: \w+)? to)(?: (?!(?:is|was|are|were|why|how|as|because|so|when|only)\b)\w+){0,3} +$"
)
_CAN_BE_WITHHELD = re.compile(r"(?i)work(ing)?|fine|ok(ay)?|good|correct(ly)?|as expected|fixed|resolved")
_AS_IT_WAS = re.compile(r"(?i) (as|like)( it \w+)? (in|on|with) ")
_AT_WORK = re.compile(r"(?i)\b(I|we)(['’]\w+| \w+){1,2} working\b|\b(when|while) working\b")


def _is_withheld(cue: re.Match[str]) -> bool:
    """Tell whether a cue is denied, as in "not parsed correctly", or only wished for."""
    if not _CAN_BE_WITHHELD.fullmatch(cue[0]) or _AS_IT_WAS.search(cue.string, cue.end()):
        return False
    denial = _WITHHELD.search(cue.string[max(cue.start() - 60, 0) : cue.start()])
    # "It does not crash anymore which is good" denies the crash.
    return bool(denial and not _GOOD.search(denial[0]))


def mood_at(text: str, at: int) -> str | None:
    """Good or bad, by the nearest cue. `no error` outranks the `error` inside it, as `not work` does `work`."""
    text = re.sub(r"`[^`]*`", lambda code: " " * len(code[0]), text)  # an option may be called `green`
    text = _AT_WORK.sub(lambda words: " " * len(words[0]), text)
    cues = [
        (found, "bad" if _is_withheld(found) else mood)
        for mood, pattern in (("good", _GOOD), ("bad", _BAD))
        for found in pattern.finditer(text)
    ]
    whole = [
        (min(abs(at - found.end()), abs(found.start() - at)), mood)
        for found, mood in cues
        if not any(
            o.start() <= found.start() and found.end() <= o.end() and o.span() != found.span()
            for o, _ in cues
        )
    ]
    if (
        re.search(r"(?i)upgrad|updat|升级|更新", text[:at])
        and not _BAD.search(text[at:])
        and any(mood == "good" and found.start() >= at for found, mood in cues)
    ):
        return "good"  # "Upgrading to 1.2 fixed it"
    return min(whole)[1] if whole else None
