"""Writes generated files."""

from pathlib import Path


def write_tree(directory: Path, files: dict[str, str]) -> None:
    """Leaves unchanged files alone, so that nothing is rebuilt for them, and removes stale ones."""
    for path in directory.rglob("*"):
        if path.is_file() and str(path.relative_to(directory)) not in files:
            path.unlink()
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
