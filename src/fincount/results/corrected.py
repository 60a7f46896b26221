"""One recording as it is best known: the model's output, with people's labels applied."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import Counts, Estimates, estimate
from fincount.analysis.taxa import TaxonCounts, taxon_counts
from fincount.analysis.tracks import Tracks, body_lengths, summarise
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.detections import Detections
from fincount.core.errors import FincountError
from fincount.core.geometry import Sizing, View
from fincount.core.observations import Observations
from fincount.labels.acts import MAXN_QUEUE, FrameLabel, Spot, Stretch, TrackLabel, Verdict
from fincount.results import corrections
from fincount.results.cache import key_of
from fincount.results.corrections import Labels, Verdicts
from fincount.results.learning.crops import crop_keys
from fincount.results.learning.lessons import Names, SiteLesson
from fincount.results.passage import Passage
from fincount.results.pictures import Figure, best_figure
from fincount.results.records import NO_SAMPLE, Frames, RecordingInfo, frame_order
from fincount.results.run_info import ModelUsed
from fincount.results.summary import Record, Series

if TYPE_CHECKING:
    from fincount.results.view import SurveyView

_MAX_FRAME = 2**31 - 1


@dataclass(frozen=True)
class Scored:
    """Raw output with each candidate's current score, and whether the model counts it."""

    observations: Observations
    is_fish: Bools
    verdicts: Verdicts


class Basis(NamedTuple):
    """All that can change about a recording. `crops` counts the additions to its embeddings."""

    revision: int
    lesson: SiteLesson | None = None
    names: Names | None = None
    crops: int = 0


class RecordingView:
    """It never changes, so ask the survey for it again after an act.

    Everything is worked out when it is first used. Rows are those of `frames`.
    """

    def __init__(self, survey: SurveyView, number: int, labels: Labels, basis: Basis) -> None:
        self.survey, self.number, self.labels, self.basis = survey, number, labels, basis
        self.info: RecordingInfo = survey.infos[number]
        self.name, self.timed = self.info.name, self.info.duration_s is not None
        self.revision = basis.revision
        self.model: ModelUsed = survey.run.models[self.info.model]
        self.threshold = self.model.card.calibration.fish_threshold

    @property
    def calibration(self) -> Calibration:
        """The model's, with what the labels of this recording's site have taught it."""
        lesson = self.basis.lesson
        return lesson.adapted.calibration if lesson else self.model.card.calibration

    @property
    def adapted(self) -> bool:
        return self.calibration != self.model.card.calibration

    @cached_property
    def modelled(self) -> Frames:
        """The samples as the model counts them after any lesson, and before any correction."""
        samples = self.survey.store.frames(self.info.id)
        if not self.adapted:
            return samples

        def counted() -> bytes:
            counts = self._estimates.counts.columns()
            return Counts(**{n: each.astype(np.float32) for n, each in counts.items()}).pack()

        key = key_of(self.info.id, self.calibration)
        packed = self.survey.cache.latest(f"counts of {self.name}", key, counted)
        return replace(samples, **Counts.unpack(packed).columns())

    @cached_property
    def frames(self) -> Frames:
        samples = self.modelled
        if any(own.tracks for own in self.labels.values()):
            scored = self.scored
            samples = corrections.counts_after_verdicts(
                samples, scored.observations.frame_of, scored.is_fish, scored.verdicts.verdict
            )
        return corrections.counts_after_labels(samples, self.info, self.labels)

    @property
    def observations(self) -> Observations:
        """The raw output, with a track for each candidate. `frames.sample` gives its rows."""
        return self.survey.observations(self.info.id)

    @property
    def scored(self) -> Scored:
        return self._recent("scored", self._score)

    @property
    def unnamed(self) -> tuple[Detections, Ints]:
        """`fish` and `frame_of`, with only the names that people gave."""

        def locate() -> tuple[Detections, Ints]:
            raw = self.scored
            return corrections.corrected_fish(
                raw.observations, raw.is_fish, raw.verdicts, self.frames, self.labels
            )

        return self._recent("unnamed", locate)

    @property
    def fish(self) -> Detections:
        """Every fish that is counted and located, in order of frame."""
        return self._located[0]

    @property
    def frame_of(self) -> Ints:
        """The row of each of the `fish`."""
        return self._located[1]

    def fish_at(self, row: int) -> Detections:
        fish, frame_of = self._located
        return fish[slice(*np.searchsorted(frame_of, [row, row + 1]).tolist())]

    @property
    def tracks(self) -> Tracks:
        """A row for each track that has a counted fish."""
        return self._recent("tracks", lambda: summarise(*self._located, self.frames.time_s))

    @cached_property
    def taxa(self) -> TaxonCounts:
        """MaxN by taxon, of all named fish and of those that a person named."""
        # Blind labels may have names too. Without any, the raw output need not be read.
        named = self.basis.names or any(m.taxon for _, each in self.accepted for m in each.marks)
        fish, rows = self._located if named else (Detections.of(), np.empty(0, int))
        frames = self.frames
        exempt = frames.checked | (not self.timed)
        return taxon_counts(fish, rows, frames.time_s, frames.read, exempt)

    @cached_property
    def taxon_rows(self) -> list[Record]:
        """Its rows of taxa.csv."""
        taxa, rows = self.taxa, []
        for taxon, maxn, time_s, first_s in zip(
            taxa.taxon, taxa.maxn.tolist(), taxa.maxn_time_s, taxa.first_s, strict=True
        ):
            fish, frame_of = self._located
            row = {"taxon": taxon, "maxn": maxn, "maxn_time_s": time_s, "first_s": first_s}
            named = np.bincount(frame_of[(fish.taxon_score == 1) & (fish.taxon == taxon)])
            if named.any():
                best = int(named.argmax())
                row["maxn_confirmed"], row["frame"] = int(named[best]), int(self.frames.frame[best])
                row["file"] = self.info.files[self.frames.file[best]].name
            rows.append(row)
        return rows

    def embeddings(self) -> tuple[Ints, Floats]:
        """The numbers of its tracks, and what each looks like. It decodes those that are new."""
        crops, (fish, rows) = self.survey.learner.crops, self.unnamed
        crops.complete(self)
        tracks, first = np.unique(fish.track, return_index=True)
        keys = crop_keys(fish[first], self.frames[rows[first]], self.observations)
        return tracks, crops.known(self.info.id).of(keys)

    def heat(self, row: int) -> bytes:
        """The model's heatmap for `media.overlay`, or nothing."""
        sample = int(self.frames.sample[row])
        return b"" if sample == NO_SAMPLE else bytes(self.observations.frames.heat[sample])

    @cached_property
    def summary(self) -> Record:
        """Its row of recordings.csv."""
        record = self._series().summary()
        accepted = [label for _, label in self.accepted]
        if any(MAXN_QUEUE in label.queues for label in accepted):
            record["maxn_confirmed"] = max(len(label.fish) for label in accepted)
        return {"recording": self.name} | record

    @cached_property
    def events(self) -> list[Record]:
        return self._series().events()

    @cached_property
    def bins(self) -> list[Record]:
        return self._series().bins(self.survey.run.settings.bin_s)

    @cached_property
    def passage(self) -> Passage:
        """Its crossings, lengths and ranges."""
        return Passage(self)

    def analysed(self, edges_s: Floats) -> Floats:
        """The seconds of footage that were read between each pair of edges."""
        return self._series().analysed(edges_s)

    @cached_property
    def best_row(self) -> int | None:
        """The frame of MaxN, or else the likeliest to have a fish. None if nothing was read."""
        return self._series().best_row

    @property
    def extent(self) -> tuple[float, float]:
        """What was surveyed: seconds on its clock, or the numbers of independent stills."""
        return self._series().extent

    @cached_property
    def accepted(self) -> list[tuple[int, FrameLabel]]:
        """(row, label) of the accepted frames that are within the soak window."""
        return list(corrections.accepted_rows(self.frames, self.labels)) if self.labels else []

    def picture(self) -> Figure | None:
        """The best frame with its fish drawn in, or None if it cannot be read."""
        return self._figure

    def picture_view(self, sizing: Sizing) -> View:
        """The part of each frame that was counted."""
        return self.survey.run.settings.view(self.info.kind, sizing)

    def path(self, file: int) -> Path:
        """Where a file is. It raises if the file is missing, or is no longer the one surveyed."""
        return self.survey.footage_files.checked_path(self.info.files[file])

    def key(self, row: int) -> tuple[str, int]:
        """(content, frame): how labels name a row."""
        return self.info.files[self.frames.file[row]].content, int(self.frames.frame[row])

    def row(self, file: int, frame: int) -> int | None:
        rows = self.between(file, frame, frame)
        return rows.start if rows.stop > rows.start else None

    def between(self, file: int, first: int = 0, last: int = _MAX_FRAME) -> slice:
        """The rows of one file from frame `first` to `last`."""
        ends = frame_order(file, np.array([first, last + 1]))
        return slice(*np.searchsorted(self._order, ends).tolist())

    def stretch(self, first_row: int, last_row: int, present: bool) -> list[Stretch]:
        """The acts that say there are fish, or none, from one row to another."""
        if not 0 <= first_row <= last_row < len(self.frames):
            raise FincountError("that stretch is not in the recording")
        rows = self.frames[first_row : last_row + 1]
        files, starts = np.unique(rows.file, return_index=True)
        ends = np.append(starts[1:], len(rows)) - 1
        acts = []
        for file, start, end in zip((self.info.files[n] for n in files), starts, ends, strict=True):
            # A file's last sample stands for the rest of it, which another rate would sample.
            to_the_end = (
                rows.time_s[end] + rows.span_s[end] > file.offset_s + file.duration_s - 1e-3
            )
            last = max(int(rows.frame[end]), file.frames - 1 if to_the_end else 0)
            acts.append(Stretch(file.content, int(rows.frame[start]), last, present))
        return [act for act in acts if act.content]

    def track_labels(self, track: int, kind: Verdict, taxon: str = "") -> list[TrackLabel]:
        """The acts that confirm or name a track as `"fish"`, or reject it as `"noise"`."""
        fish, frame_of = self._located
        seen, frames, own = self.observations, self.frames, fish.track == track
        found = seen.candidates
        row_of = np.flatnonzero(frames.sample != NO_SAMPLE)[seen.frame_of]
        # A rejection covers the track's weak candidates too, which a lesson could bring out.
        unseen = (found.track == track) & ~frames.checked[row_of]
        if kind == "fish":
            # A track that is out of sight comes back with its stronger half.
            strong = found.score >= 0.5 * found.score[unseen].max(initial=0)
            unseen &= strong & ~own.any()
        spots = Detections.concatenate(
            [fish[own], replace(found, features=found.features[:, :0])[unseen]]
        )
        rows, first = np.unique(np.r_[frame_of[own], row_of[unseen]], return_index=True)
        if not len(rows):
            raise FincountError(f"{self.name} has no track {track}")
        spots = spots[first]
        reach = 0.5 * body_lengths(spots, frames.sample[rows].clip(0), seen.frames)
        values = np.column_stack([spots.xy, reach]).astype(float).round(3).tolist()
        by_file: dict[int, list[Spot]] = {}
        for row, value in zip(rows, values, strict=True):
            by_file.setdefault(int(frames.file[row]), []).append(
                Spot(int(frames.frame[row]), *value)
            )
        fps = self.survey.run.settings.fps
        return [
            TrackLabel(self.info.files[file].content, each[0].frame, each, fps, kind, taxon)
            for file, each in by_file.items()
        ]

    @cached_property
    def _order(self) -> Ints:
        return self.frames.order()

    @cached_property
    def _figure(self) -> Figure | None:
        return best_figure(self)

    @property
    def _located(self) -> tuple[Detections, Ints]:
        def with_suggestions() -> tuple[Detections, Ints]:
            fish, rows = self.unnamed
            if names := self.basis.names:
                keys = crop_keys(fish, self.frames[rows], self.observations)
                fish = names.suggested(self.info.id, fish, keys)
            return corrections.without_refuted_names(fish, rows, self.accepted), rows

        return self._recent("fish", with_suggestions)

    @property
    def _estimates(self) -> Estimates:
        return self.survey.recent.get(
            self.info.id,
            "estimates",
            self.calibration,
            lambda: estimate(self.observations, self.calibration),
        )

    def _series(self) -> Series:
        rules = self.model.card.series
        return self._recent("series", lambda: Series(self.frames, self.info, self.threshold, rules))

    def _score(self) -> Scored:
        seen = self.observations
        is_fish = np.ones(len(seen.candidates), bool)
        if self.info.raw_output:
            seen, is_fish = seen.with_scores(self._estimates.score), self._estimates.is_fish
        fps = self.survey.run.settings.fps
        return Scored(seen, is_fish, corrections.verdicts_on(seen, self.modelled, self.labels, fps))

    def _recent[T](self, name: str, compute: Callable[[], T]) -> T:
        return self.survey.recent.get(self.info.id, name, self, compute)
