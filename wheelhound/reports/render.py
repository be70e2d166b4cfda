"""Jinja, set up so that a user's text stays text: every value is escaped unless a filter made it markup."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wheelhound import __version__
from wheelhound._core.secrets import redact
from wheelhound._core.text import plain, shortened, tail
from wheelhound.reports.words import Words

_URL = re.compile(r"https?://[^\s<>\"'`|\\]+")
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#=+-](?=[\s#=-])")


def no_pings(value: str) -> str:
    """A word joiner after `@` keeps trackers from reading a mention."""
    return re.sub(r"@(?=\w)", "@\u2060", value)


def text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    return Markup(no_pings(_ACTIVE.sub(r"\\\g<0>", plain(str(value)).replace("\n", " "))))


def _ticks(value: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", value)), default=0))


def code(value: str) -> Markup:
    value = plain(value).replace("\n", " ").strip()
    pad = " " if "`" in value else ""
    return Markup(f"{_ticks(value, 1)}{pad}{value}{pad}{_ticks(value, 1)}" if value else "")


def cell(value: str) -> Markup:
    # In a table a pipe ends the cell even inside code, and no escape for a backslash before it is safe.
    return text(value) if "|" in value else code(value)


def fence(value: str, language: str = "text") -> Markup:
    value = plain(value)
    return Markup(f"{_ticks(value, 3)}{language}\n{value}\n{_ticks(value, 3)}")


def _markdown_link(label: str, url: str | None) -> Markup:
    return Markup(f"[{text(label)}](<{url}>)") if url and _URL.fullmatch(url) else text(label)


def _html_link(label: str, url: str | None) -> Markup:
    return (
        Markup('<a href="{}">{}</a>').format(url, label)
        if url and _URL.fullmatch(url)
        else Markup.escape(label)
    )


def _mentions(names: list[str]) -> Markup:
    return Markup(" ".join(f"@{name}" for name in names if re.fullmatch(r"[\w./-]+", name)))


def excerpt(output: str) -> str:
    """The last traceback if the output ends in one, else its last lines."""
    kept = tail(output, 25)
    start = kept.rfind("\nTraceback (most recent call last):")
    return kept[start + 1 :]


@cache
def _environment(html: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("wheelhound"),
        autoescape=html,
        finalize=None if html else text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    link = _html_link if html else _markdown_link
    environment.filters |= {
        "text": text,
        "code": code,
        "cell": cell,
        "fence": fence,
        "link": link,
        "autolink": lambda value: (
            link(value, value) if html or not _URL.fullmatch(value) else Markup(f"<{value}>")
        ),
        "mentions": _mentions,
        "excerpt": excerpt,
        "shortened": shortened,
    }
    return environment


def as_page(title: str, markdown: str, t: Words) -> str:
    """Markdown that one of our templates wrote, as a self-contained page."""
    from markdown_it import MarkdownIt

    body = MarkdownIt("commonmark").enable("table").render(markdown)
    return render("text.html", t, title=title, body=Markup(body))


def render(template: str, t: Words, **values: Any) -> str:
    page = _environment(".html" in template).get_template(f"{template}.j2")
    return redact(page.render(t=t, version=__version__, **values))
