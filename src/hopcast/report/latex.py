"""Text as LaTeX that pdflatex prints as it stands, with no package."""

import re
import unicodedata

_SYMBOLS = {
    **{character: "\\" + character for character in "&%#$_{}"},
    # At the start of a row, the line break before would take these for its options.
    **{character: "{" + character + "}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"{`}",
    "<": r"$<$",
    ">": r"$>$",
    "|": r"$|$",
    "\N{MINUS SIGN}": r"$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{LEFT SINGLE QUOTATION MARK}": "`",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "“": "``",
    "”": "''",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "²": r"$^2$",
    "°": r"$^\circ$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "Γ": r"$\Gamma$",
    "Δ": r"$\Delta$",
    "η": r"$\eta$",
    "λ": r"$\lambda$",
    "μ": r"$\mu$",
}
# By the combining mark that Unicode takes a letter apart into.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}]"


def escaped(text: str) -> str:
    """Return the text on one line. A character that pdflatex lacks is given by its number, like [U+4E2D]."""
    one_line = " ".join(unicodedata.normalize("NFC", text).split())
    # LaTeX would join two hyphens into a dash.
    return "{}".join("".join(map(_character, part)) for part in re.split("(?<=-)(?=-)", one_line))
