"""Prints docs/rows.svg from what `rows.race --save FILE` has left in FILE."""

import json
import math
import sys
from pathlib import Path

PANELS = {"softmax": "Softmax", "rms_norm": "RMSNorm", "layer_norm": "Layer-norm", "argmax": "Argmax"}
LINES = {
    "eager": ("PyTorch", "#a8a8a8"),
    "compiled": ("torch.compile", "#d9822b"),
    "coopd": ("coopd", "#2a7f62"),
}
WIDTH, HEIGHT, TOP = 320, 130, 1.15
TICKS = {8: "8", 128: "128", 2048: "2,048", 32768: "32,768", 262144: "262,144"}


def across(width):
    return round((math.log2(width) - 3) / 15 * WIDTH, 1)


def down(share):
    return round((1 - min(share, TOP) / TOP) * HEIGHT, 1)


def panel(title, results):
    yield f'<text y="-6" font-weight="bold">{title}</text>'
    for share in (0, 0.5, 1):
        yield f'<path d="M0 {down(share)}h{WIDTH}" stroke="#ddd"/>'
        yield f'<text x="-6" y="{down(share) + 4}" text-anchor="end">{share:g}</text>'
    for width, label in TICKS.items():
        yield f'<text x="{across(width)}" y="{HEIGHT + 15}" text-anchor="middle">{label}</text>'
    for name, (_, colour) in LINES.items():
        points = " ".join(f"{across(each['width'])},{down(each['limit'] / each[name])}" for each in results)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'


def chart(saved):
    yield '<svg xmlns="http://www.w3.org/2000/svg" width="760" height="424"'
    yield 'font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    title = "Share of the memory's limit by the width of a row, in bfloat16"
    yield f'<text x="10" y="20">{title}. {saved["machine"]}</text>'
    for place, (label, colour) in enumerate(reversed(LINES.values())):
        yield f'<rect x="{10 + 120 * place}" y="34" width="16" height="4" fill="{colour}"/>'
        yield f'<text x="{32 + 120 * place}" y="40">{label}</text>'
    for place, (kernel, title) in enumerate(PANELS.items()):
        wanted = {"kernel": kernel, "dtype": "bfloat16", "rows": None}
        yield f'<g transform="translate({36 + 374 * (place % 2)} {76 + 184 * (place // 2)})">'
        yield from panel(title, [each for each in saved["results"] if wanted.items() <= each.items()])
        yield "</g>"
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(chart(json.loads(Path(sys.argv[1]).read_text()))))
