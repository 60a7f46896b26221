"""Where an export with a file for each recording puts them."""

from pathlib import Path

from fincount.core.errors import InputError


def places(output: Path, names: list[str], suffix: str) -> dict[str, Path]:
    """`output` is a folder, or the file itself if there is only one."""
    is_file = output.suffix.lower() == "." + suffix.rpartition(".")[2]
    if is_file and len(names) > 1:
        raise InputError(output, f"this export makes {len(names)} files; give a folder")
    paths = {name: output if is_file else output / f"{name}{suffix}" for name in names}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    return paths
