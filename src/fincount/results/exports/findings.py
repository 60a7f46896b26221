"""The corrected view file by file, as the exports take it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.detections import Detections
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.types import Picture, Unread
from fincount.media.files import Kind, open_source
from fincount.media.source import Source
from fincount.results.corrected import RecordingView
from fincount.results.results import Results

UNNAMED = "fish"


@dataclass(frozen=True)
class Finding:
    """One frame that was read. `row` is its place in its recording's `frames`."""

    row: int
    frame: int
    time_s: float
    has_fish: bool
    p_fish: float
    fish: Detections
    reviewed: bool

    @property
    def points(self) -> Floats:
        return self.fish.points

    @property
    def taxa(self) -> list[str]:
        return [taxon or UNNAMED for taxon in self.fish.taxon]


@dataclass(frozen=True)
class FileFindings:
    view: RecordingView
    number: int
    findings: list[Finding]

    @property
    def recording(self) -> str:
        return self.view.name

    @property
    def name(self) -> str:
        return self.view.info.files[self.number].name

    @property
    def kind(self) -> Kind:
        return self.view.info.kind

    @property
    def path(self) -> Path:
        """It raises unless the file is the one that was surveyed."""
        return self.view.path(self.number)

    def pictures(self, source: Source, findings: list[Finding], view: View) -> Iterator[Picture]:
        for picture in source.read([finding.frame for finding in findings], view):
            if isinstance(picture, Unread):
                raise InputError(self.path, f"frame {picture.number}: {picture.cause}")
            yield picture

    def open(self) -> tuple[Source, Floats]:
        """The source, and the width and height of its upright pictures."""
        source = open_source(self.path)
        (picture,) = self.pictures(source, self.findings[:1], View(Sizing(max_pixels=10_000)))
        return source, np.multiply(picture.pixels.shape[1::-1], picture.placement.scale_xy).round()


def read_findings(results: Results) -> Iterator[list[FileFindings]]:
    """Each recording's files."""
    for recording in results.view.recordings():
        files = [FileFindings(recording, n, []) for n in range(len(recording.info.files))]
        frames, fish = recording.frames, recording.fish
        starts = np.searchsorted(recording.frame_of, np.arange(len(frames) + 1)).tolist()
        for row in np.flatnonzero(frames.read).tolist():
            p_fish = float(frames.p_fish[row])
            files[frames.file[row]].findings.append(
                Finding(
                    row,
                    int(frames.frame[row]),
                    float(frames.time_s[row]),
                    p_fish >= recording.threshold,
                    p_fish,
                    fish[starts[row] : starts[row + 1]],
                    bool(frames.checked[row]),
                )
            )
        yield files
