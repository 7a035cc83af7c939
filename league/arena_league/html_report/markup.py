"""The parts of a page. All markup is built with `tag`, so that no name can become HTML."""

import base64
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from arena.formats.writing import write_atomically

# Even if a name slipped through unescaped, the page could neither run nor fetch anything.
CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is already safe. Any other string is escaped."""

    __slots__ = ()


def tag(name: str, /, *children: str | Iterable[str], **attributes: str) -> Html:
    """Return an HTML element. Write `class_` for `class`."""
    flat = (part for child in children for part in ([child] if isinstance(child, str) else child))
    inner = "".join(part if isinstance(part, Html) else escape(part) for part in flat)
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>" + ("" if name in ("img", "meta") else f"{inner}</{name}>"))


def image(png: bytes, description: str) -> Html:
    """Return a picture that is embedded in the page."""
    return tag(
        "img", src=f"data:image/png;base64,{base64.b64encode(png).decode()}", alt=description
    )


def section(title: str, note: str, *children: str | Iterable[str], wide: bool = False) -> Html:
    """Return a card with a title, a note and contents."""
    return tag("section", tag("h2", title), tag("p", note), *children, class_="wide" * wide)


def summary(facts: Mapping[str, str]) -> Html:
    """Return a row of large figures, without those that are empty."""
    return tag(
        "dl", (tag("div", tag("dt", key), tag("dd", text)) for key, text in facts.items() if text)
    )


def write_page(path: Path, title: str, top: Html, sections: Iterable[Html]) -> None:
    """Write one file that needs no other."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": CONTENT_POLICY}),
        tag("title", title),
        tag("style", Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))),
    )
    body = tag("body", tag("h1", title), top, tag("main", sections))
    page = "<!doctype html>" + tag("html", head, body, lang="en")
    write_atomically(path, page.encode("utf-8", "replace"))
