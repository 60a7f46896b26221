"""What an export is asked for, and where its files go."""

from dataclasses import dataclass
from pathlib import Path

from fincount.core.errors import InputError
from fincount.formats.outputs import Outputs
from fincount.labels.species import Species
from fincount.results.view import SurveyView


@dataclass(frozen=True)
class Request:
    """`path` is what the user gave: a file or a folder."""

    view: SurveyView
    path: Path
    outputs: Outputs
    species: list[Species]

    def file(self, name_in_folder: str) -> Path:
        """The place of an export that is one file."""
        is_folder = self.path.is_dir() or not (self.path.suffix or self.path.exists())
        path = self.path / name_in_folder if is_folder else self.path
        self.outputs.claim(path)
        return path

    def folder(self) -> Path:
        if self.path.is_file():
            raise InputError(self.path, "this export makes a folder; choose another place")
        return self.path

    def files(self, names: list[str], suffix: str) -> dict[str, Path]:
        """The places of an export with a file for each name. One alone may be named itself."""
        is_file = self.path.is_file() or self.path.suffix.lower() == Path(f"a{suffix}").suffix
        if is_file:
            self.outputs.claim(self.path)
        if is_file and len(names) > 1:
            raise InputError(self.path, f"this export makes {len(names)} files; give a folder")
        paths = {name: self.path if is_file else self.path / f"{name}{suffix}" for name in names}
        for path in paths.values():
            self.outputs.claim(path)
        return paths
