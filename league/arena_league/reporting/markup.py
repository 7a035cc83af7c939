"""Building HTML in which text stays text."""

import base64
from collections.abc import Iterable
from html import escape


class Html(str):
    """Markup that is already safe. Any other string is escaped."""

    __slots__ = ()


def tag(name: str, /, *children: str | Iterable[str], **attributes: str) -> Html:
    """An element. Write `class_` for `class`."""
    flat = (part for child in children for part in ([child] if isinstance(child, str) else child))
    inner = "".join(part if isinstance(part, Html) else escape(part) for part in flat)
    spelt = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{spelt}>" + ("" if name in ("img", "meta") else f"{inner}</{name}>"))


def image(png: bytes, description: str) -> Html:
    """A picture that is part of the page."""
    return tag(
        "img", src=f"data:image/png;base64,{base64.b64encode(png).decode()}", alt=description
    )


def section(title: str, note: str, *children: str | Iterable[str], wide: bool = False) -> Html:
    """A card."""
    return tag("section", tag("h2", title), tag("p", note), *children, class_="wide" * wide)
