"""python -m tools.lint.layers [SOURCES] checks that each layer includes only what lies below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
LAYERS = ["base", "observe", "runtime", "steps", "kernels", "plan", "ops", "hccl", "graph", "cli"]
# Operators describe steps, and so hold for any back end that runs them.
KEPT_APART = {("ops", "kernels"), ("ops", "runtime"), ("graph", "kernels")}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(layer: str, header: str) -> str | None:
    target = header.partition("/")[0]
    if {".", ".."} & set(header.split("/")):
        return "name the header from src/ down"
    if target not in LAYERS:
        return None
    if LAYERS.index(target) > LAYERS.index(layer):
        return f"{target}/ is above {layer}/"
    return f"{layer}/ includes nothing from {target}/" if (layer, target) in KEPT_APART else None


def findings(sources: Path) -> Iterator[str]:
    for path in sorted(sources.rglob("*")):
        if path.suffix not in (".c", ".cpp", ".h", ".def"):
            continue
        layer = path.relative_to(sources).parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not one of the layers in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := objection(layer, include[1])):
                yield f"{path}:{number}: includes {include[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(findings(Path(sys.argv[1]) if sys.argv[1:] else SOURCES)) or None)
