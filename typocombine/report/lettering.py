"""The width of text in the figures' font, known before anything is drawn."""

from functools import cache

from matplotlib.font_manager import FontProperties, findfont, get_font

_REFERENCE_POINTS = 100


@cache
def _advance(character: str, weight: str) -> float:
    font = get_font(findfont(FontProperties(weight=weight)))
    if not font.get_char_index(ord(character)):
        return 1.15  # a box in a PNG; in an SVG, most likely a square CJK character
    font.set_size(_REFERENCE_POINTS, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 2**16 / _REFERENCE_POINTS


def width(text: str, points: float, weight: str = "normal") -> float:
    """In inches, with a little to spare."""
    return 1.03 * sum(_advance(character, weight) for character in text) * points / 72


def wrapped(text: str, points: float, inches: float, weight: str = "normal") -> list[str]:
    lines, space = [], width(" ", points, weight)
    for paragraph in text.split("\n"):
        room = -1.0
        for word in paragraph.split():
            if (needed := width(word, points, weight)) > room:
                lines.append(word)
                room = inches
            else:
                lines[-1] += f" {word}"
            room -= needed + space
    return lines
