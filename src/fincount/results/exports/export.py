"""Choose an export by name."""

from os import PathLike
from pathlib import Path

from fincount.core.errors import FincountError, InputError
from fincount.results.exports import clips, megadetector, overlay, via, viame
from fincount.results.results import Results
from fincount.results.tables import TABLES

_OURS = {*TABLES, "run", "report", "audit", "review", "results", "cache"}
_WRITERS = {
    "clips": clips.write,
    "overlay": overlay.write,
    "via": via.write,
    "viame": viame.write,
    "megadetector": megadetector.write,
}


def export(
    results: str | PathLike[str] | Results, format: str, output: str | PathLike[str]
) -> Path:
    """Write results as `clips`, `overlay`, `via`, `viame` or `megadetector`."""
    if format not in _WRITERS:
        raise FincountError(f"the format is one of {', '.join(_WRITERS)}, not {format!r}")
    opened, path = results if isinstance(results, Results) else Results(Path(results)), Path(output)
    if format in ("via", "megadetector") and (path.is_dir() or not path.suffix):
        path = path / f"{format}.json"
    _spare_originals(opened, path)
    if format == "clips":
        path.mkdir(parents=True, exist_ok=True)
    _WRITERS[format](opened, path)
    return path


def _spare_originals(results: Results, output: Path) -> None:
    if not output.exists():
        return
    target, root = output.resolve(), results.footage.resolve()
    footage = {root / file.name for info in results.view.infos for file in info.files}
    own_file = (
        target.is_file() and target.parent == results.folder.resolve() and target.stem in _OURS
    )
    if target in footage or own_file or any(target in file.parents for file in footage):
        raise InputError(
            output, "the survey's own footage or results are there; choose another place"
        )
