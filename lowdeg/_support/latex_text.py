"""Escaping of users' text for LaTeX."""

import re
import unicodedata
from functools import cache

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After a row's \\, a bare [ or * would be read as its argument.
        **{character: "{" + character + "}" for character in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
    }
)
# pylatexenc's commands for these need packages or font encodings that a document does not have by default.
_UNSUPPORTED = re.compile(
    r"[«»ÐÞðþĄąĐđĘęĮįŉŊŋŲųƕƞəɛɸʔʞ\u02dbΐ\u03d2\u0400-\u052f\u201a„\u2039\u203a⅓-⅞↜↝⇅⇵∟∯-∱∻∾≆≋≌≙≛≸≹⊧⊨⊫⊶⊷⊹⊾⋘⋙⋨⋰⌆⌕♩-♯⨏⨖]"
)


@cache
def _encode_character(character: str) -> str:
    """Return ASCII LaTeX for a non-ASCII character. One that pdfLaTeX lacks is set as its code point there."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    code = ord(character)
    command = get_builtin_uni2latex_dict().get(code)
    if command and "mathscr" not in command and not _UNSUPPORTED.match(character):
        return f"{{{command}}}"
    if script := re.fullmatch(r"<(sub|super)> (\w+)", unicodedata.decomposition(character)):
        return rf"\text{script[1]}script{{{escape_latex(chr(int(script[2], 16)))}}}"
    if (compatible := unicodedata.normalize("NFKC", character)) != character:
        return escape_latex(compatible)
    # XeTeX and LuaTeX define \Umathcode.
    return rf"{{\ifdefined\Umathcode\symbol{{{code}}}\else[U+{code:04X}]\fi}}"


def escape_latex(text: str) -> str:
    """Return ASCII LaTeX that sets `text` literally."""
    escaped = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    return re.sub(r"[^\x00-\x7f]", lambda match: _encode_character(match[0]), escaped)
