"""The patterns of PGN as it is found, damage included. They never backtrack far.

A group that repeats possessively is also atomic, as in `(?>...)*+`. Otherwise Python before 3.11.5,
which Debian 12 has, goes on from wherever a failed repetition stopped.
"""

import re

_TAG_START = r'\[[ \t]*+\w++\s*+["\u201c]'
_VALUE = r'[^\n]{0,4096}?(?=["\u201d][ \t]*+\])'
_TAG = rf"{_TAG_START}{_VALUE}[^\]]*+\]"
_TAGS = (
    rf"(?={_TAG_START})(?>(?:{_TAG}"
    r"|[\[%;][^\n]*+"  # a damaged tag, or a line of comment
    r'|[^\n\[{"]*+"\]'  # the rest of a tag that runs over a line
    rf"|\{{[^{{}}]*+\}}(?=\s*+{_TAG_START}))[\s\ufeff]*+)++"
)
# Nearly every game starts like this, and matching the tags at once is several times as fast.
_USUAL_TAGS = (
    r'(?:\[Event "(?P<event>[^"\n]*+)"\]\n)?(?:\[Site "[^"\n]*+"\]\n)?'
    r'(?:\[Date "(?P<date>[^"\n]*+)"\]\n)?(?:\[Round "(?P<round>[^"\n]*+)"\]\n)?'
    r'\[White "(?P<white>[^"\\\n]*+)"\]\n\[Black "(?P<black>[^"\\\n]*+)"\]\n'
    r'\[Result "(?P<result>[^"\n]*+)"\]\n'
    r'(?P<others>(?>\[(?!(?i:Event|Round|White|Black|Result) )\w++ "[^"\n]*+"\]\n)*+)'
    r"\s*+(?![\[%;\ufeff])"
)
_NEXT_GAME = rf"[ \t\ufeff]*+(?:\[Event\s|{_TAG}\s*+{_TAG_START})"
# A comment that is never closed ends with its game.
_COMMENT = rf"\{{(?:[^{{}}]*+\}}|(?>[^}}\n]++|\n(?!{_NEXT_GAME}))*+\}}?+)"
_MOVES = rf"(?>[^\[{{;%]++|{_COMMENT}|(?:;|(?<![^\n])%)[^\n]*+|%|(?!{_TAG_START})\[)*+"
_ENDING = r"(?<![\w/-])(?:1-0|0-1|1/2-1/2|½-½|\*)(?![\w/-])"

# Only the text before a file's first tag is a match with no tags.
GAME = re.compile(rf"(?:{_USUAL_TAGS}|(?P<tags>{_TAGS})|\A)(?P<moves>{_MOVES})")
FIRST_TAG = re.compile(rf"^[ \t\ufeff]*+{_TAG_START}", re.MULTILINE)
# One item of `tags`. A tag has a `value` unless its quotes are unbalanced.
TAG = re.compile(
    r"\[[ \t]*+(?P<name>\w++)\s*+"
    rf'(?:["\u201c](?P<value>{_VALUE}|[^"\[\]]*+(?="[ \t]*+(?:\]|$)))["\u201d]|[^\n]*+)'
    r"|[%;][^\n]*+|\{[^{}]*+\}|(?P<gap>\n[ \t]*+(?=\n))",
    re.MULTILINE,
)
# What is no move: comments, and a brace that closes none.
ASIDE = re.compile(rf"{_COMMENT}|(?:;|^%)[^\n]*+|\}}", re.MULTILINE)
QUOTED_GAME = re.compile(r'\[White "[^"\n]*+"\]\s*+\[Black "')
# The start of a game that has no tags, or none that can be read.
FIRST_MOVE = re.compile(r"^[ \t]*+1\.[ \t]*+N?[a-h][34]", re.MULTILINE)
ENDING = re.compile(rf"{_ENDING}(?=[ \t]*+$)", re.MULTILINE)
