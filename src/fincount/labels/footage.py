"""The frames that labels point to, read with the same context as a survey gives them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.arrays import Bools, Ints
from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import InputError
from fincount.core.geometry import View
from fincount.core.types import Frame, Unread
from fincount.labels.labelset import LabelSet
from fincount.labels.regions import within_region
from fincount.media.context import Window, plan_windows, read_frames
from fincount.media.files import footage_under, natural_order, open_source
from fincount.media.kinds import traits_of
from fincount.media.source import Source, Timeline
from fincount.media.stills import Stills

WHOLE_FOLDER = "/"
"""A `clip` that ends with this also has the unlabelled stills of its folder."""
_STILLS_PER_CLIP = 64


@dataclass(frozen=True)
class Clip:
    """One source and the rows of `LabelSet.frames` that are wanted from it."""

    files: tuple[str, ...]
    items: pd.DataFrame
    stills: bool
    sequence: bool = False

    def frames(self, view: View, context: bool) -> Iterator[tuple[int, Frame]]:
        """(item, frame) in time order. A labelled stretch gives each of its samples."""
        source, windows, view, wanted = self.plan(view, context)
        for frame in read_frames(source, windows, view):
            if isinstance(frame, Unread):
                raise self.unreadable(frame.number, frame.cause)
            yield wanted[frame.picture.number], frame

    def plan(
        self, view: View, context: bool, around_s: float = 0
    ) -> tuple[Source, list[Window], View, dict[int, int]]:
        """What to decode, and the item of each labelled frame number. The windows also hold the
        samples that a survey would take within `around_s` of those frames."""
        paths = [Path(file) for file in self.files]
        source = Stills(paths, self.sequence) if self.stills else open_source(paths[0])
        view = within_region(view, self.items["region"].iloc[0], traits_of(paths[0]).in_metres)
        wanted = self._stills_wanted() if self.stills else self._frames_wanted(source)
        numbers = _with_neighbours(source.timeline, np.array(sorted(wanted)), around_s)
        return source, plan_windows(source.timeline, DEFAULT_FPS, numbers, context), view, wanted

    def unreadable(self, number: int, cause: str) -> InputError:
        if self.stills:
            return InputError(self.files[number], cause)
        return InputError(self.files[0], f"frame {number}: {cause}")

    def _stills_wanted(self) -> dict[int, int]:
        place = {file: number for number, file in enumerate(self.files)}
        return {place[file]: item for item, file in self.items["file"].items()}

    def _frames_wanted(self, source: Source) -> dict[int, int]:
        path, length = Path(self.files[0]), len(source.timeline.times_s)
        samples = source.timeline.sample(DEFAULT_FPS)
        in_metres = traits_of(path).in_metres
        stretches, singles = dict[int, int](), dict[int, int]()
        for row in self.items.itertuples():
            if row.located and row.present and row.in_metres != in_metres:
                units = "x_m and y_m" if in_metres else "x and y in pixels"
                raise InputError(path, f"positions on this file are given as {units}")
            if row.frame >= length:
                raise InputError(path, f"frame {row.frame:.0f} is labelled, but it has {length}")
            if np.isnan(row.frame) and row.count > 0:
                raise InputError(path, "a count or position on a recording needs a frame number")
            if np.isnan(row.frame):
                stretches |= dict.fromkeys(samples.tolist(), row.Index)
            elif np.isnan(row.frame_end):
                singles[int(row.frame)] = row.Index
            else:
                inside = samples[(samples >= row.frame) & (samples <= row.frame_end)]
                stretches |= dict.fromkeys(inside.tolist() or [int(row.frame)], row.Index)
        return stretches | singles


def _with_neighbours(timeline: Timeline, frames: Ints, around_s: float) -> Ints:
    if timeline.independent or not around_s:
        return frames
    samples, times_s = timeline.sample(DEFAULT_FPS), timeline.times_s
    first = np.searchsorted(times_s[frames], times_s[samples] - around_s)
    after_last = np.searchsorted(times_s[frames], times_s[samples] + around_s, "right")
    return np.union1d(frames, samples[after_last > first])


def clips_of(labels: LabelSet, chosen: pd.Series) -> list[Clip]:
    """The chosen frames by source. Context may use the pixels of any other still."""
    frames = labels.frames
    if missing := sorted(set(labels.missing_files) & set(frames.loc[chosen, "file"])):
        raise InputError(labels.path, f"{len(missing)} files are missing, such as {missing[0]}")
    is_still = are_stills(frames["file"])
    in_clip = is_still & (frames["clip"] != "")
    clips = [
        Clip((file,), items, stills=False)
        for (file, _), items in frames[chosen & ~is_still].groupby(["file", "region"], sort=False)
    ]
    for (_, name, _), members in frames[in_clip].groupby(["site", "clip", "region"], sort=False):
        if len(items := members[chosen[members.index]]):
            listed = set(members["file"])
            beside = _stills_beside(listed) if name.endswith(WHOLE_FOLDER) else set()
            files = tuple(sorted(listed | beside, key=natural_order))
            clips.append(Clip(files, items, stills=True, sequence=True))
    lone = frames[is_still & ~in_clip & ~frames["file"].isin(labels.missing_files)]
    for _, members in lone.groupby([lone["file"].map(os.path.dirname), "region"], sort=False):
        # As in a survey, a folder's stills stand in name order, each beside its neighbours.
        files = tuple(sorted(members["file"].unique(), key=natural_order))
        items = members[chosen[members.index]]
        block = items["file"].map({f: n // _STILLS_PER_CLIP for n, f in enumerate(files)})
        clips += [Clip(files, part, stills=True) for _, part in items.groupby(block)]
    return clips


def _stills_beside(files: set[str]) -> set[str]:
    folders = {Path(file).parent for file in files}
    found = (path for each in folders for path in footage_under(each) if path.parent == each)
    return {str(path) for path in found if traits_of(path).file_is_frame}


def are_stills(files: pd.Series) -> Bools:
    stills = {file: traits_of(file).file_is_frame for file in files.unique()}
    return np.asarray(files.map(stills), bool)


def clip_names(frames: pd.DataFrame) -> pd.Series:
    """The clip or recording of each labelled frame; empty for a lone still."""
    timed = {file: traits_of(file).timed for file in frames["file"].unique()}
    named = (frames["site"] + "/" + frames["clip"]).where(frames["clip"] != "")
    return named.fillna(frames["file"].where(frames["file"].map(timed), ""))
