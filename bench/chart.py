"""The chart of docs/performance.md: the figures of its table, as dots on a logarithmic scale."""

import math
import statistics
from collections.abc import Iterator
from xml.sax.saxutils import escape

from .results import Measured
from .summary import by_operator

# The chart has no background. These have a contrast of at least 3.5 on white and on near-black.
INK = "#767d87"
COLOURS = {"float32": "#2f7fe0", "float16": "#d46a12", "bfloat16": "#1f9a6c"}

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 160, 20, 70, 26
LINE_HEIGHT = 22
DTYPE_SPACING = 6
RADIUS = 3.2


class Scale:
    """From a ratio to a position across. It takes in 1 and all the ratios."""

    def __init__(self, ratios: list[float]) -> None:
        self.low, self.high = min(1, *ratios) / 1.1, max(2, *ratios) * 1.1
        self.ticks = [it for it in (0.25, 0.5, 1, 2, 4, 8, 16, 32) if self.low < it < self.high]

    def __call__(self, ratio: float) -> float:
        part = math.log(ratio / self.low) / math.log(self.high / self.low)
        return round(LEFT + part * (WIDTH - LEFT - RIGHT), 1)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y + 4:g}" text-anchor="{anchor}">{escape(words)}</text>'


def dot(x: float, y: float, colour: str, filled: bool = True) -> str:
    fill = colour if filled else "none"
    return f'<circle cx="{x:g}" cy="{y:g}" r="{RADIUS}" fill="{fill}" stroke="{colour}"/>'


def rule(path: str, colour: str, opacity: float) -> str:
    return f'<path d="{path}" stroke="{colour}" stroke-opacity="{opacity}"/>'


def legend(title: str) -> Iterator[str]:
    yield f'<text x="{LEFT}" y="18" font-size="14" font-weight="bold">{escape(title)}</text>'
    keys = [(name, colour, True) for name, colour in COLOURS.items()]
    keys += [("smaller size", INK, False), ("larger or only size", INK, True)]
    x = LEFT + 4
    for name, colour, filled in keys:
        yield dot(x, 36, colour, filled) + text(x + 9, 36, name)
        x += 36 + 6 * len(name)


def axis(scale: Scale, height: int) -> Iterator[str]:
    for tick in scale.ticks:
        yield rule(f"M{scale(tick):g} {TOP}V{height - BOTTOM}", INK, 1 if tick == 1 else 0.3)
        for y in TOP - 10, height - BOTTOM + 12:
            yield text(scale(tick), y, f"{tick:g}\N{MULTIPLICATION SIGN}", "middle")


def marks(scale: Scale, y: float, colour: str, sizes: list[Measured]) -> Iterator[str]:
    """One dtype's ratios, joined from the smaller size to the larger."""
    *smaller, last = (scale(result.ratio) for _, result in sizes)
    for x in smaller:
        if abs(last - x) > 2 * RADIUS:
            yield rule(f"M{x + math.copysign(RADIUS, last - x):g} {y:g}H{last:g}", colour, 0.6)
        yield dot(x, y, colour, filled=False)
    yield dot(last, y, colour)


def typical_ratio(dtypes: list[list[Measured]]) -> float:
    """That of the first dtype, since PyTorch's halves are often untuned."""
    return statistics.geometric_mean(result.ratio for _, result in next(filter(None, dtypes)))


def chart(results: list[Measured]) -> str:
    """An SVG document, with the operator that gains most at the top."""
    title = "Times faster than PyTorch's CPU operators"
    operators = sorted(by_operator(results).items(), key=lambda it: -typical_ratio(it[1]))
    scale = Scale([result.ratio for _, result in results])
    height = TOP + LINE_HEIGHT * len(operators) + BOTTOM
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="12"'
        f' fill="{INK}" stroke-width="1.2">',
        f"<title>{escape(title)}</title>",
        *legend(title),
        *axis(scale, height),
    ]
    for index, (name, dtypes) in enumerate(operators):
        top = TOP + LINE_HEIGHT * index
        middle = top + LINE_HEIGHT / 2
        if index % 2 == 0:
            band = f'y="{top}" width="{WIDTH}" height="{LINE_HEIGHT}"'
            parts.append(f'<rect {band} fill-opacity="0.09"/>')
        parts.append(text(LEFT - 8, middle, name, "end"))
        for place, colour, sizes in zip((-1, 0, 1), COLOURS.values(), dtypes, strict=True):
            if sizes:
                parts.append("".join(marks(scale, middle + place * DTYPE_SPACING, colour, sizes)))
    return "\n".join([*parts, "</svg>\n"])
