"""How much room a figure's text takes, and breaking it into lines that fit. Lengths are in points."""

import re
from functools import cache

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

POINTS_PER_INCH = 72
FONT_SIZE_PT = 8
# Fonts have spacings of their own, which differ by a third.
LINE_SPACING = 1.15
LINE_PT = 1.25 * FONT_SIZE_PT
# A line may end after a space, and inside a name such as sim2hw+hidden_size=16 or nc-gnn-no-bounds.
# "(%)" stays with the word before it.
_PIECES = re.compile(r"\+?[^ +_/-]*(?: \(%\))?[ _/-]*")


@cache
def _line_width_pt(line: str, fonts: tuple[str, ...], weight: str) -> float:
    font = FontProperties(family=list(fonts), weight=weight, size=FONT_SIZE_PT)
    return float(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]) if line else 0.0


def width_pt(text: str, weight: str = "normal") -> float:
    """Return the width of the longest line, in the figure's font."""
    fonts = tuple(mpl.rcParams["font.family"])
    return max(_line_width_pt(line, fonts, weight) for line in text.split("\n"))


def height_pt(text: str) -> float:
    return LINE_PT * (1 + text.count("\n"))


def longest_piece_pt(text: str) -> float:
    """Return the least width to which a text can be wrapped without breaking a word."""
    return max(width_pt(piece.rstrip()) for piece in _PIECES.findall(text))


def wrapped(text: str, most_pt: float, weight: str = "normal") -> str:
    """Return the text in lines no wider than `most_pt`. Only a word that is wider than that is broken."""

    def fits(line: str) -> bool:
        return width_pt(line.rstrip(), weight) <= most_pt

    if fits(text):
        return text
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for piece in _PIECES.findall(paragraph):
            for part in [piece] if fits(piece) else piece:
                if lines[-1] and not fits(lines[-1] + part):
                    lines.append("")
                lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)
