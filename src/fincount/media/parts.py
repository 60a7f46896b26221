"""A part of a recording, which is read as one source: a video or sonar file, or a set of stills.

A part's frames have running numbers. Tables and labels name them by file and frame instead.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from fincount.core.arrays import Ints
from fincount.media.context import Shot, Window
from fincount.media.files import Kind, open_source
from fincount.media.kinds import KINDS
from fincount.media.source import Source
from fincount.media.stills import Stills

type Opener = Callable[[Path], Source]


class PartReader(Protocol):
    def open(self, opener: Opener = open_source) -> Source:
        """`opener` is for files whose opening runs a decoder, which could crash."""

    def locate(self, numbers: Ints) -> tuple[Ints, Ints]:
        """For each running number, the place of its file in the part, and its frame there."""

    def number(self, file: int, frame: int) -> int:
        """The inverse of `locate`."""

    def inputs(self, window: Window) -> tuple[list[int], object]:
        """The files that a window's pictures come from, and all else that they depend on."""

    def narrowed(self, source: Source, windows: list[Window]) -> tuple[Source, list[Window]]:
        """As little as a worker needs to read the windows."""


def reader_for(kind: Kind, paths: Sequence[Path], sequence: bool, fps: float) -> PartReader:
    return _Stills(paths, sequence, fps) if KINDS[kind].file_is_frame else _File(paths[0])


@dataclass(frozen=True)
class _File:
    path: Path

    def open(self, opener: Opener = open_source) -> Source:
        return opener(self.path)

    def locate(self, numbers: Ints) -> tuple[Ints, Ints]:
        return np.zeros_like(numbers), numbers

    def number(self, file: int, frame: int) -> int:
        return frame

    def inputs(self, window: Window) -> tuple[list[int], object]:
        return [0], window

    def narrowed(self, source: Source, windows: list[Window]) -> tuple[Source, list[Window]]:
        return source, windows


@dataclass(frozen=True)
class _Stills:
    paths: Sequence[Path]
    sequence: bool
    fps: float

    def open(self, opener: Opener = open_source) -> Source:
        return Stills(self.paths, self.sequence, self.fps)

    def locate(self, numbers: Ints) -> tuple[Ints, Ints]:
        return numbers, np.zeros_like(numbers)

    def number(self, file: int, frame: int) -> int:
        return file

    def inputs(self, window: Window) -> tuple[list[int], object]:
        # Not by running number, so that adding a still does not unsettle the others.
        files, (renumbered,) = _renumbered([window])
        return files, (renumbered, self.sequence and self.fps)

    def narrowed(self, source: Source, windows: list[Window]) -> tuple[Source, list[Window]]:
        files, renumbered = _renumbered(windows)
        return Stills([self.paths[file] for file in files], self.sequence, self.fps), renumbered


def _renumbered(windows: list[Window]) -> tuple[list[int], list[Window]]:
    """The frames that the windows use, and the windows with those numbered from 0."""
    groups = (group for window in windows for group in (*window.shots, window.background))
    frames = sorted({frame for group in groups for frame in group if frame is not None})
    place: dict[int | None, int] = {frame: i for i, frame in enumerate(frames)}
    return frames, [
        Window(
            tuple(
                Shot(place[s.frame], place.get(s.previous), place.get(s.following)) for s in w.shots
            ),
            tuple(place[frame] for frame in w.background),
        )
        for w in windows
    ]
