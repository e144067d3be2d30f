"""HTML tags and entities. A parser would eat `a<b` and `<3`, so a tag must look like real HTML."""

import html
import re
import string
from functools import lru_cache
from html.entities import html5

_ELEMENTS = (
    "a|abbr|address|article|aside|audio|b|big|blockquote|body|br|button|caption|center|cite|code|col|colgroup"
    "|dd|del|details|dfn|div|dl|dt|em|embed|figcaption|figure|font|footer|form|h[1-6]|head|header|hr|html|i"
    "|iframe|img|input|ins|kbd|label|li|link|main|mark|meta|nav|noscript|o:p|ol|option|p|picture|pre|q|s"
    "|script|section|select|small|source|span|strike|strong|style|sub|summary|sup|svg|table|tbody|td"
    "|textarea|tfoot|th|thead|time|title|tr|tt|u|ul|video|wbr"
)
_QUOTED = r"""[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')"""
_ATTRIBUTE = (
    rf"""{_QUOTED}|[\w:-]++=[^\s<>]++|data-[\w-]++|allowfullscreen|async|autoplay|checked|controls|defer"""
    "|disabled|hidden|itemscope|loop|multiple|muted|noshade|nowrap|open|readonly|required|selected"
)
# No branch reads past the next place where the same branch could start, which keeps the search linear.
TAG = re.compile(
    rf"""<(?:
        !--(?:(?!<!--).)*?--
      | !doctype\s[^<>]*+
      | (script|style)\b[^<>]*+>(?:(?!<script|<style).)*?</\1\s*+
      | (?:/?(?:{_ELEMENTS})|[a-z][\w:-]*+\s++{_QUOTED})(?:\s++(?:{_ATTRIBUTE}))*+\s*+/?
    )>""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
TAG_STARTS = string.ascii_letters + "/!"  # what can follow a tag's <
# Only with the semicolon: html.unescape alone reads "cats&notes" as "cats¬es".
_ENTITY = re.compile(r"(&(?:amp;)?(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});)")


def blank_tags(text: str) -> str:
    """With spaces for tags, so that no words join and every other character keeps its place."""
    return TAG.sub(lambda tag: " " * len(tag[0]), text)


def decode_entities(text: str) -> str:
    """`&lt;` becomes `<`, and so does `&amp;lt;`, which is what scrapers that escape twice leave."""
    parts = _ENTITY.split(text)
    parts[1::2] = map(_decode, parts[1::2])
    return "".join(parts)


@lru_cache(maxsize=4096)
def _decode(entity: str) -> str:
    """A line end becomes a space, so that a text keeps its lines."""
    name = entity.removeprefix("&amp;") if entity.count(";") > 1 else entity[1:]
    return html.unescape("&" + name).replace("\n", " ") if name[0] == "#" or name in html5 else "&" + name
