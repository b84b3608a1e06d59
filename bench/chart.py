"""The race as one bar chart in SVG."""

import math
from collections.abc import Mapping
from html import escape

LEFT, TOP, PLOT_WIDTH, RIGHT = 170, 62, 480, 60
BAR, GAP, HEADING = 11, 8, 24
COLOURS = "#2f6fde", "#e08a1e"


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def draw(leagues: Mapping[str, Mapping[str, Mapping[str, float]]], caption: str) -> str:
    """`leagues` gives, for each league, model and peer, the peer's time over tauto's."""
    models = [model for league in leagues.values() for model in league.values()]
    peers = list(dict.fromkeys(peer for model in models for peer in model))
    # One very slow peer would shrink all other bars, so its bar ends at the edge.
    largest = math.ceil(max((min(model.values()) for model in models), default=1))
    unit, pitch = PLOT_WIDTH / largest, len(peers) * BAR + GAP
    bottom = TOP + len(leagues) * HEADING + len(models) * pitch
    width, height = LEFT + PLOT_WIDTH + RIGHT, bottom + 48
    title = "How many times as fast tauto runs"
    shapes = [f"<title>{title}</title>", box(0, 0, width, height, "white"), text(LEFT, 20, title)]
    for tick in range(0, largest + 1, math.ceil(largest / 10)):
        x = LEFT + tick * unit
        shapes += [box(x, TOP - GAP, 1, bottom - TOP + GAP, "#ddd"), text(x, bottom + 14, str(tick), "middle")]
    for i, peer in enumerate(peers):
        shapes += [box(LEFT + 170 * i, 30, BAR, BAR, COLOURS[i]), text(LEFT + 170 * i + BAR + 5, 41, f"as {peer}")]
    top = TOP
    for league, ratios in leagues.items():
        shapes.append(f'<g font-weight="bold">{text(8, top + BAR, league)}</g>')
        top += HEADING
        for name, model in ratios.items():
            shapes.append(text(LEFT - 8, top + len(peers) * BAR / 2 + 4, name, "end"))
            for peer, ratio in model.items():
                y = top + peers.index(peer) * BAR
                length = min(ratio, largest) * unit
                shapes.append(box(LEFT, y, length, BAR - 1, COLOURS[peers.index(peer)]))
                shapes.append(text(LEFT + length + 4, y + BAR - 1, f"{'… ' * (ratio > largest)}{ratio:.1f}"))
            top += pitch
    shapes += [box(LEFT + unit, TOP - GAP, 1, bottom - TOP + GAP, "#444"), text(8, bottom + 38, caption)]
    style = 'font-family="sans-serif" font-size="12" fill="#222"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])
