"""What makes a figure hard to read, judged by the text that is drawn. It shares no code with the layout."""

from itertools import combinations
from unittest.mock import patch

import numpy as np
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

LEAST_FONT_PT = 8
LEAST_PANEL_IN = 0.5


def drawn_texts(figure):
    texts = {}
    draw = Text.draw

    def note(text, renderer):
        if text.get_visible() and text.get_text().strip():
            texts[id(text)] = text
        draw(text, renderer)

    with patch.object(Text, "draw", note):
        figure.draw_without_rendering()
    return list(texts.values())


def outline(text):
    """The text's rectangle, which is turned with it."""
    box = text.get_window_extent()
    angle = text.get_rotation()
    if angle % 90 == 0:
        return Path.unit_rectangle().transformed(Affine2D().scale(*box.size).translate(*box.p0))
    text.set_rotation(0)
    size = text.get_window_extent().size
    text.set_rotation(angle)
    placed = Affine2D().translate(-0.5, -0.5).scale(*size).rotate_deg(angle).translate(*(box.p0 + box.p1) / 2)
    return Path.unit_rectangle().transformed(placed)


def _text_faults(figure, texts):
    outlines = {text: outline(text) for text in texts}
    page = figure.bbox.padded(0.5)
    for text, shape in outlines.items():
        if text.get_fontsize() < LEAST_FONT_PT:
            yield f"too small: {text.get_text()}"
        if not all(page.contains(*corner) for corner in shape.vertices):
            yield f"cut off: {text.get_text()}"
        for axes in figure.axes:
            if text not in axes.texts and shape.intersects_bbox(axes.bbox.padded(-0.5)):
                yield f"over a panel: {text.get_text()}"
    for first, second in combinations(texts, 2):
        if outlines[first].intersects_path(outlines[second]):
            yield f"overlap: {first.get_text()} and {second.get_text()}"


def _panel_faults(figure):
    for axes in (axes for axes in figure.axes if axes.axison):
        if min(axes.bbox.size) < LEAST_PANEL_IN * figure.dpi:
            yield "a panel is squeezed"
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            places = np.array(axis.get_majorticklocs())
            # A list may have one name, but one number gives no scale.
            least = 1 if type(axis.get_major_locator()).__name__ == "FixedLocator" else 2
            if (np.isclose(places, places.clip(low, high))).sum() < least:
                yield f"too few ticks: {axis.get_label_text()}"


def faults(figure):
    texts = drawn_texts(figure)
    assert texts, "nothing is written on it"
    return [*_text_faults(figure, texts), *_panel_faults(figure)]
