"""A bar chart as a small SVG file."""

from collections.abc import Mapping
from html import escape

COLOURS = ["#d9480f", "#4c6ef5", "#868e96", "#2f9e44", "#ae3ec9", "#f59f00"]
LABEL_WIDTH, BARS_WIDTH, BAR_HEIGHT, GAP = 170, 440, 15, 12


def bar_chart(title: str, groups: Mapping[str, Mapping[str, float]]) -> str:
    """One group of bars for each key, with a colour for each name within the groups."""
    names = list(dict.fromkeys(name for bars in groups.values() for name in bars))
    longest = max(value for bars in groups.values() for value in bars.values())
    shapes = [f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>']
    y = 40
    for label, bars in groups.items():
        middle = y + len(bars) * BAR_HEIGHT // 2 + 4
        shapes.append(f'<text x="{LABEL_WIDTH - 8}" y="{middle}" text-anchor="end">{escape(label)}</text>')
        for name, value in bars.items():
            width = round(value / longest * BARS_WIDTH)
            colour = COLOURS[names.index(name) % len(COLOURS)]
            shapes.append(
                f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width}" height="{BAR_HEIGHT - 2}" fill="{colour}"/>'
                f'<text x="{LABEL_WIDTH + width + 5}" y="{y + 11}" font-size="11">'
                f"{value:.1f} {escape(name)}</text>"
            )
            y += BAR_HEIGHT
        y += GAP
    size = f'width="{LABEL_WIDTH + BARS_WIDTH + 130}" height="{y}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
