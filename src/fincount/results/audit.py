"""A survey's audit: which frames a person is to count, and what their counts say."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from fincount.analysis import audit
from fincount.analysis.audit import MIN_FRAMES, Estimate, Sample, Totals
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.errors import FincountError
from fincount.core.names import some_of
from fincount.model.file import frame_key
from fincount.results import audit_rounds
from fincount.results.audit_rounds import MAX_FRAMES, Change, Population, Round
from fincount.results.sites import sites_of
from fincount.results.summary import Record

if TYPE_CHECKING:
    from fincount.results.view import SurveyView

WHOLE_SURVEY = "all"
# A 90% interval spans this many standard deviations.
_DEVIATIONS = 3.29


class Drawn(NamedTuple):
    """A frame to count. `count` is None until a person has."""

    recording: int
    file: int
    frame: int
    count: int | None  # type: ignore[assignment]  # It hides tuple.count.


@dataclass(frozen=True)
class ModelCheck:
    """How one model did on the checked frames, of which it was trained on `learned`. Those are left
    out, and the figures are None if too few remain."""

    model: str
    frames: int
    learned: int
    error: float | None = None
    bias: float | None = None
    coverage: float | None = None


@dataclass(frozen=True)
class _LiveRound:
    """A round as it bears on today's survey. `owners` has each part's recording, or -1."""

    stored: Round
    owners: Ints
    size: int

    @cached_property
    def sample(self) -> Sample:
        return self.stored.sample()

    @cached_property
    def recording(self) -> Ints:
        return self.owners[[each.part for each in self.stored.draws]]

    @cached_property
    def live(self) -> Ints:
        """The draws whose recordings are still in the survey."""
        return np.flatnonzero(self.recording >= 0)

    def totals(self, recordings: Collection[int] | None = None) -> dict[int, Totals]:
        found: dict[int, Totals] = defaultdict(Totals)
        for part, owner in zip(self.stored.parts, self.owners.tolist(), strict=True):
            if owner >= 0 and (recordings is None or owner in recordings):
                found[part.site] += part.totals
        return found

    def needed(self) -> int:
        """The size that gives every site an interval."""
        own = self.sample[self.live]
        needed = audit.frames_needed(own.site, own.expected, self.totals())
        return int(self.live[needed - 1]) + 1 if needed else 0


@dataclass(frozen=True)
class _Checked:
    """The frames that count toward the estimate. `cell` is a site within a round."""

    frames: list[Drawn]
    recording: Ints
    cell: Ints
    counts: Floats
    expected: Floats
    chances: Floats


class Audit:
    """The audit as the labels stand now.

    Audit(view).draw(200)
    Audit(view).estimates()[0]["mean_count"]
    """

    def __init__(self, view: SurveyView, earlier: Audit | None = None) -> None:
        """What is slow to work out is taken from an `earlier` audit of the same view."""
        self._view, self._recordings, self._stored = view, view.recordings(), view.log.audits()
        self._populations: dict[int, Population] = earlier._populations if earlier else {}
        if earlier and earlier._stored == self._stored:
            self._rounds: list[_LiveRound] = earlier._rounds
            self._trial: list[_LiveRound] = earlier._trial
            return
        self._rounds, self._trial = [], []
        if self._stored:
            by_key = {key: self._recordings[number] for number, key in self._keys.items()}
            rounds, sizes = audit_rounds.read_rounds(view.log, self._stored, by_key)
            self._rounds = list(map(self._live, rounds, sizes, strict=True))

    @cached_property
    def frames(self) -> list[Drawn]:
        """In the order to check them."""
        return [frame for own in self._by_round for frame in own]

    @cached_property
    def pending(self) -> set[tuple[int, int, int]]:
        """(recording, file, frame) of those that are still to be counted."""
        return {frame[:3] for frame in self.frames if frame.count is None}

    @property
    def complete(self) -> bool:
        return bool(self.frames) and not self.pending and not self._uncovered

    def draw(self, size: int) -> None:
        """Ask for `size` frames in all, or as many more as the sites need. No checked frame is
        ever dropped, and the frames of a smaller audit are the first of a larger one."""
        if not MIN_FRAMES <= size <= MAX_FRAMES:
            raise FincountError(f"an audit checks from {MIN_FRAMES} to {MAX_FRAMES:,} frames")
        added = self._new_rounds()
        rounds = self._rounds + added
        sizes = self._sizes(rounds, size)
        frames = sum(self._populations[number].frames for number in self._keys)
        if sum(len(each.live) for each in rounds) < min(size, frames):
            raise FincountError("this audit cannot grow, since it was drawn by fincount 0.3")
        change = Change(audit_rounds.FORMAT_VERSION, sizes, added[0].stored if added else None)
        drawn = [
            (draw.content, draw.frame)
            for each, own in zip(rounds, sizes, strict=True)
            for draw in each.stored.draws[:own]
        ]
        self._view.log.add_audit(msgspec.json.encode(change).decode(), drawn)

    def forecast(self, size: int) -> Record:
        """The `least` size, and the `mean` and interval `width` that an audit of `size` is likely
        to give if the model errs as much as its own intervals say."""
        self._trial[:] = self._trial or self._new_rounds()
        rounds = self._rounds + self._trial
        least = sum(
            int((each.live < own).sum())
            for each, own in zip(rounds, self._sizes(rounds, 0), strict=True)
        )
        parts, errors, totals = [], list[float](), dict[int, Totals]()
        for number, (each, own) in enumerate(zip(rounds, self._sizes(rounds, size), strict=True)):
            rows = each.live[each.live < own]
            part = each.sample[rows]
            parts.append((_cell(number, part.site), part.expected, _chances(each, own)[rows]))
            totals |= {_cell(number, site): whole for site, whole in each.totals().items()}
            errors += [self._doubt(self._locate(each, row)) for row in rows.tolist()]
        cell, expected, chances = np.concatenate(parts, axis=1)
        mean, width = audit.forecast(np.array(errors), cell, expected, chances, totals)
        return {"least": max(least, MIN_FRAMES), "mean": mean, "width": width}

    def notes(self) -> list[str]:
        """What keeps the audit from speaking for the whole survey and for each site."""
        if not self._stored:
            return []
        if not self.frames:
            return ["An earlier audit no longer applies, since the survey now covers other frames."]
        names = [self._recordings[number].name for number in self._uncovered]
        notes = [f"The audit does not cover {some_of(names)}. Draw again to take that in."]
        short = [row["group"] for row in self._site_estimates.values() if row["mean_count"] is None]
        if short and not self.pending:
            return [*notes[: len(names)], f"There is no estimate yet for {some_of(short, 20)}."]
        return notes[: len(names)]

    def overall(self) -> Record | None:
        """The whole survey's row of audit.csv, once a frame is checked."""
        return self._row(WHOLE_SURVEY, self._keys) if self._checked.frames else None

    def estimates(self) -> list[Record]:
        """Rows of audit.csv: the survey, then each site, then each recording."""
        if not (overall := self.overall()):
            return []
        rows = [overall, *self._site_estimates.values()]
        taken = {row["group"] for row in rows}
        for number in self._keys if len(self._keys) > 1 else ():
            name = self._recordings[number].name
            rows.append(self._row(f"./{name}" if name in taken else name, {number}, MIN_FRAMES))
        return rows

    def of_site(self, site: str) -> Record:
        return self._site_estimates.get(site, {}) if self._checked.frames else {}

    def frame_rows(self) -> list[Record]:
        """Rows of audit_frames.csv. A reader can work the mean out from them."""
        checked, sites = self._checked, sites_of(self._recordings)
        estimate = self._estimate(np.ones(len(checked.frames), bool), self._keys)
        weights = estimate.weights.tolist() if estimate else [None] * len(checked.frames)
        columns = checked.expected.tolist(), checked.chances.tolist(), weights
        used = dict(zip(checked.frames, zip(*columns, strict=True), strict=True))
        return [
            {
                "recording": (recording := self._recordings[frame.recording]).name,
                "file": recording.info.files[frame.file].name,
                "frame": frame.frame,
                "site": sites[frame.recording] or None,
                "count": frame.count,
            }
            | dict(
                zip(
                    ("model_count", "probability", "weight"),
                    used.get(frame, [None] * 3),
                    strict=True,
                )
            )
            for frame in self.frames
        ]

    def model_checks(self) -> list[ModelCheck]:
        """Each model's error on its own recordings, as it counts now, with any lesson."""
        rows, learned = defaultdict(list), Counter[str]()
        for frame, chance in zip(self._checked.frames, self._checked.chances, strict=True):
            recording = self._recordings[frame.recording]
            content, model = recording.info.files[frame.file].content, recording.model.name
            if frame_key(content, frame.frame) in self._view.learned(recording):
                learned[model] += 1
                continue
            count, expected, low, high = self._modelled(frame)
            truth = frame.count or 0
            rows[model].append((abs(count - truth), expected - truth, low <= truth <= high, chance))
        checks = []
        for model in dict.fromkeys(self._recordings[number].model.name for number in self._keys):
            table = np.array(rows[model], float).reshape(-1, 4)
            enough = len(table) >= MIN_FRAMES and np.isfinite(table).all()
            figures = np.average(table[:, :3], 0, 1 / table[:, 3]).tolist() if enough else []
            checks.append(ModelCheck(model, len(table), learned[model], *figures))
        return checks

    @cached_property
    def _keys(self) -> dict[int, str]:
        """For each recording that has frames to draw. Identical copies are told apart by order."""
        keys, copies = {}, Counter[str]()
        for recording in self._recordings:
            if recording.number not in self._populations:
                self._populations[recording.number] = Population.of(
                    recording, self._view.log.region
                )
            if (own := self._populations[recording.number]).frames:
                keys[recording.number] = f"{own.key}:{copies[own.key]}"
                copies[own.key] += 1
        return keys

    @cached_property
    def _uncovered(self) -> list[int]:
        return sorted(
            self._keys.keys() - {n for each in self._rounds for n in each.owners.tolist()}
        )

    def _live(self, stored: Round, size: int) -> _LiveRound:
        numbers = {key: number for number, key in self._keys.items()}
        return _LiveRound(stored, np.array([numbers.get(p.key, -1) for p in stored.parts]), size)

    def _new_rounds(self) -> list[_LiveRound]:
        """One round over the recordings that have none, if there are any."""
        if not self._keys:
            raise FincountError("no frame of this survey was read")
        if not self._uncovered:
            return []
        sites = sites_of(self._recordings)
        members = [(self._recordings[n], self._keys[n], sites[n]) for n in self._uncovered]
        return [self._live(audit_rounds.draw_round(*zip(*members, strict=True)), 0)]

    def _sizes(self, rounds: list[_LiveRound], total: int) -> list[int]:
        """Each round keeps what it needs and what was checked. The rest go by footage."""
        sizes, turns = [], []
        for number, each in enumerate(rounds):
            frames = self._by_round[number] if number < len(self._by_round) else []
            done = [
                int(each.live[i]) + 1 for i, frame in enumerate(frames) if frame.count is not None
            ]
            sizes.append(max([each.needed(), *done]))
            footage = sum(whole.frames for whole in each.totals().values())
            for place, row in enumerate(each.live.tolist(), 1):
                turns.append((place / footage * (row >= sizes[-1]), number, row))
        for _, number, row in sorted(turns)[:total]:
            sizes[number] = max(sizes[number], row + 1)
        return sizes

    @cached_property
    def _by_round(self) -> list[list[Drawn]]:
        return [
            [self._locate(each, row) for row in each.live[each.live < each.size].tolist()]
            for each in self._rounds
        ]

    def _locate(self, each: _LiveRound, row: int) -> Drawn:
        number, draw = int(each.recording[row]), each.stored.draws[row]
        label = self._view.log.labels(draw.content).latest(draw.frame, blind=True)
        file = self._file_numbers[number, draw.content]
        return Drawn(
            number, file, draw.frame, len(label.fish) if label and label.accepted else None
        )

    @cached_property
    def _file_numbers(self) -> dict[tuple[int, str], int]:
        return {
            (recording.number, file.content): place
            for recording in self._recordings
            for place, file in enumerate(recording.info.files)
        }

    def _modelled(self, frame: Drawn) -> list[float]:
        recording = self._recordings[frame.recording]
        sample = recording.frames.sample[recording.row(frame.file, frame.frame)]
        own = recording.modelled
        return [float(c[sample]) for c in (own.count, own.expected, own.count_low, own.count_high)]

    def _doubt(self, frame: Drawn) -> float:
        *_, low, high = self._modelled(frame)
        return 1.0 if np.isnan(high) else (high - low) / _DEVIATIONS

    @cached_property
    def _checked(self) -> _Checked:
        """Each round up to its first unchecked frame, since none may be skipped."""
        frames, parts = list[Drawn](), [np.empty((3, 0))]
        for number, (each, own) in enumerate(zip(self._rounds, self._by_round, strict=True)):
            done = next((i for i, frame in enumerate(own) if frame.count is None), len(own))
            rows, size = each.live[:done], each.size if done == len(own) else each.live[done]
            part = each.sample[rows]
            frames += own[:done]
            parts.append(
                np.array([_cell(number, part.site), part.expected, _chances(each, size)[rows]])
            )
        cell, expected, chances = np.concatenate(parts, axis=1)
        recording = np.array([frame.recording for frame in frames], int)
        counts = np.array([frame.count for frame in frames], float)
        return _Checked(frames, recording, cell.astype(int), counts, expected, chances)

    def _totals(self, recordings: Collection[int]) -> Iterator[tuple[int, Totals]]:
        for number, each in enumerate(self._rounds):
            for site, whole in each.totals(recordings).items():
                yield _cell(number, site), whole

    def _estimate(self, own: Bools, recordings: Collection[int]) -> Estimate | None:
        checked = self._checked
        columns = (
            checked.counts[own],
            checked.cell[own],
            checked.expected[own],
            checked.chances[own],
        )
        return audit.estimate_mean(*columns, dict(self._totals(recordings)))

    def _row(self, group: str, recordings: Collection[int], least: int = 0) -> Record:
        own = np.isin(self._checked.recording, list(recordings))
        frames = sum(whole.frames for _, whole in self._totals(recordings))
        estimate = self._estimate(own, recordings) if own.sum() >= min(least, frames) else None
        left_out = sum(number in recordings for number in self._uncovered)
        notes = {
            "too few of its frames are checked": estimate is None,
            f"leaves out {left_out} of {len(recordings)} recordings": left_out,
        }
        return {
            "group": group,
            "frames_checked": int(own.sum()),
            **dict(zip(("mean_count", "low", "high"), estimate or (None,) * 3, strict=False)),
            "frames_drawn": sum(self._drawn_in[number] for number in recordings),
            "frames": frames,
            "note": "; ".join(text for text, holds in notes.items() if holds),
        }

    @cached_property
    def _drawn_in(self) -> Counter[int]:
        return Counter(frame.recording for frame in self.frames)

    @cached_property
    def _site_estimates(self) -> dict[str, Record]:
        members: dict[str, set[int]] = defaultdict(set)
        for number, site in enumerate(sites_of(self._recordings)):
            if site:
                members[site] |= {number} & self._keys.keys()
        return {site: self._row(f"site: {site}", own) for site, own in members.items()}


def _cell[Site: (int, Ints)](round_number: int, site: Site) -> Site:
    return site + (round_number << 32)


def _chances(each: _LiveRound, size: int) -> Floats:
    return each.sample[:size].probabilities()
