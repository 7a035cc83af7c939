"""Results and players' names, as people and programs write them."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

# The causes for which a game has no points.
UNFINISHED = "The game is unfinished"
FORFEIT = "The game was forfeited or not played"
NO_RESULT = "The result is not 1-0, 0-1, 1/2-1/2, 1, 0 or 0.5"

WORDS: dict[str, float | str] = {
    **dict.fromkeys(("draw", "drawn", "=", "=-=", "=:=", "=/="), 0.5),
    "win": 1.0,
    "loss": 0.0,
    "jan-00": 1.0,  # Excel takes 1-0 for a date
    **dict.fromkeys(("*", "?", ""), UNFINISHED),
}
FORFEITS = re.compile(r"[+-][-/:]?[+-]|0[-:]0|[01]f[-:][01]f|[01][-:][01]\(?(f|ff|forfeit)\)?|bye")
LAST_LATIN = "\N{LATIN SMALL LETTER LONG S}"
HALVES = ("1/2", "1\N{FRACTION SLASH}2")


@lru_cache(maxsize=256)
def read_result(text: str) -> float | str:
    """Return the first player's points, from `1-0`, `0,5` and the like, or why there are none."""
    plain = unicodedata.normalize("NFKC", tidy(text)).lower().replace(" ", "").lstrip("'")
    plain = re.sub("[\u2010-\u2015\u2212]", "-", re.sub(r'^="(.*)"$', r"\1", plain))
    if plain in WORDS:
        return WORDS[plain]
    if FORFEITS.fullmatch(plain):
        return FORFEIT
    shares = [_read_points(part) for part in re.split("(?<!e)[-:]", plain)]
    if shares[0] in (0, 0.5, 1) and shares[1:] in ([], [1 - shares[0]]):
        return shares[0]
    return NO_RESULT


def _read_points(text: str) -> float:
    if text in HALVES:
        return 0.5
    is_number = re.fullmatch(r"[0-9]{0,20}[.,]?[0-9]{1,20}(e[+-]?[0-9]{1,2})?", text)
    return float(text.replace(",", ".")) if is_number else math.nan


def tidy(text: str) -> str:
    """Return text with plain spacing, and without invisible marks or mojibake."""
    text = re.sub("[\x00\x1a]", "", text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _without_mojibake(text))
    return " ".join(re.sub("[\ufeff\u200b]", "", text).split())


def _without_mojibake(text: str) -> str:
    """Turn `HÃ¼bner` into `Hübner`. A file joined from UTF-8 and Windows-1252 parts has both."""
    import ftfy  # slow to import

    text = ftfy.fix_encoding(text)
    with suppress(UnicodeError):  # ftfy is too cautious about a lone letter, such as a first Š
        mended = text.encode("sloppy-windows-1252").decode()
        return mended if max(mended, default="") <= LAST_LATIN else text
    return text


def name_key(name: str) -> str:
    """Return what a tidy name has in common with its spellings in another case or width."""
    return unicodedata.normalize("NFKC", name).casefold()
