"""A survey file by file, with people's labels in place of the model's wherever there are any."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.types import Picture, Unread
from fincount.labels import store
from fincount.media.files import Kind, open_source
from fincount.media.source import Source
from fincount.results.results import Results
from fincount.results.store import Details, Track

UNNAMED = "fish"


@dataclass(frozen=True)
class Finding:
    """One frame that was read. `points` has rows (x, y, score), and `taxa` a name for each."""

    frame: int
    time_s: float
    has_fish: bool
    p_fish: float
    points: Floats
    taxa: list[str]
    reviewed: bool = False


@dataclass(frozen=True)
class FileFindings:
    recording: str
    name: str
    path: Path
    kind: Kind
    findings: list[Finding]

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
    labels: dict[str, dict[int, store.Label]] = defaultdict(dict)
    stretches: dict[str, list[store.Stretch]] = defaultdict(list)
    if (results.folder / store.FILE_NAME).is_file():
        reviewed = store.ReviewStore(results.folder, results.run.settings.region_text)
        for (file, frame), label in reviewed.accepted().items():
            labels[file][frame] = label
        for stretch in (each for each in reviewed.stretches() if each.region == reviewed.region):
            stretches[stretch.file].append(stretch)
    details, root = Details(results.folder), results.footage
    for track in details.tracks():
        threshold = results.model_of(track.recording).card.calibration.threshold(not track.timed)
        yield [
            FileFindings(
                track.recording,
                file,
                root / file,
                results.run.kinds[track.recording],
                _corrected(
                    _found(details, track, number, threshold), labels[file], stretches[file]
                ),
            )
            for number, file in enumerate(track.files)
        ]


def _found(details: Details, track: Track, number: int, threshold: float) -> list[Finding]:
    points, none = details.points(track.files[number]), np.empty((0, 3))
    samples = track.samples[track.between(number, 0, 2**31)]
    return [
        Finding(
            frame, time_s, p >= threshold, p, xy := points.get(frame, none), [UNNAMED] * len(xy)
        )
        for frame, time_s, p in samples[["frame", "time_s", "p_fish"]].tolist()
        if np.isfinite(p)
    ]


def _corrected(
    findings: list[Finding], labels: dict[int, store.Label], stretches: list[store.Stretch]
) -> list[Finding]:
    def correct(finding: Finding) -> Finding:
        if label := labels.get(finding.frame):
            points = np.array([(mark.x, mark.y, 1.0) for mark in label.fish]).reshape(-1, 3)
            taxa = [mark.taxon or UNNAMED for mark in label.fish]
            return Finding(
                finding.frame, finding.time_s, bool(taxa), float(bool(taxa)), points, taxa, True
            )
        for stretch in reversed(stretches):
            if stretch.frame <= finding.frame <= stretch.frame_end:
                if stretch.present:
                    return replace(finding, has_fish=True, p_fish=1.0)
                return Finding(
                    finding.frame, finding.time_s, False, 0.0, np.empty((0, 3)), [], True
                )
        return finding

    return list(map(correct, findings))
