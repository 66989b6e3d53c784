"""What was measured, and the JSON file that keeps it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .registry import NEAR_LIMIT, Row

VERSION = 1


@dataclass
class Result:
    """Times are in seconds. A row that got only a glance has no limit."""

    ours: float
    theirs: float
    ratio: float
    limit: float | None

    @property
    def share(self) -> float:
        return (self.limit or 0) / self.ours

    def falls_short(self, row: Row) -> bool:
        return self.ratio < row.target and self.share < NEAR_LIMIT


Measured = tuple[Row, Result]


def save(path: Path, results: dict[str, Result], threads: int) -> None:
    rows = {label: asdict(result) for label, result in results.items()}
    content = {"version": VERSION, "threads": threads, "rows": rows}
    path.write_text(json.dumps(content, indent=1) + "\n")


def load(path: Path, threads: int) -> dict[str, Result]:
    """Raises ValueError or OSError if the file cannot be used."""
    content = json.loads(path.read_text())
    if not isinstance(content, dict) or content.get("version") != VERSION:
        raise ValueError(f"it does not hold results of version {VERSION}")
    try:
        if content["threads"] != threads:
            raise ValueError(f"it was measured with --threads {content['threads']}")
        return {label: Result(**row) for label, row in content["rows"].items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"it is damaged ({error})") from error
