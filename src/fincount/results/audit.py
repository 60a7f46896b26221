"""The audit of a survey: its draw, and the estimates from the frames that were checked."""

import hashlib
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np

from fincount.analysis import audit
from fincount.core.arrays import Floats, Ints
from fincount.core.errors import FincountError
from fincount.model.file import frame_key
from fincount.results.corrected import RecordingView
from fincount.results.view import SurveyView

MAX_AUDIT = 10_000
WHOLE_SURVEY = "all"


class Draw(msgspec.Struct, frozen=True):
    recording: str
    file: str
    frame: int
    expected: float
    rate: float
    bar: float


class Design(msgspec.Struct, frozen=True):
    """It keeps the predictions that it was drawn with, so it stays valid under a later model."""

    frames_hash: str
    predictions_hash: str
    seed: int
    totals: dict[str, audit.Totals]
    draws: list[Draw]


class Audit:
    """`design` is the latest, unless the survey has come to cover other frames since. `counts` are
    the true ones up to the first frame that is still unchecked: none can be skipped."""

    def __init__(self, view: SurveyView) -> None:
        self._view, self._recordings, texts = view, view.recordings(), view.log.audits()
        latest = msgspec.json.decode(texts[-1], type=Design) if texts else None
        self.design = latest if latest and latest.frames_hash == self._hashes()[0] else None
        self.outdated = latest is not self.design
        files = {
            file.name: (each, number)
            for each in self._recordings
            for number, file in enumerate(each.info.files)
        }
        self.places = [
            (recording, recording.between(file, draw.frame).start)
            for draw in (self.design.draws if self.design else ())
            for recording, file in [files[draw.file]]
        ]
        self.counts: list[int] = []
        for recording, row in self.places:
            content, frame = recording.key(row)
            label = view.log.labels(content).latest(frame, blind=True)
            if not (label and label.accepted):
                break
            self.counts.append(len(label.fish))

    def start(self, size: int) -> None:
        """A larger size extends the current audit, as long as the predictions are the same."""
        if not audit.MIN_FRAMES <= size <= MAX_AUDIT:
            raise FincountError(f"an audit checks from {audit.MIN_FRAMES} to {MAX_AUDIT:,} frames")
        places = [(each, row) for each in self._recordings for row in _read(each).tolist()]
        if not places:
            raise FincountError("no frame of this survey was read")
        expected, hashes = np.concatenate(list(map(_expected, self._recordings))), self._hashes()
        same = self.design and self.design.predictions_hash == hashes[1]
        seed = (
            self.design.seed
            if self.design and same
            else int(np.random.default_rng().integers(2**62))
        )
        chosen, rates, bars = audit.draw(expected, size, np.random.default_rng(seed))
        draws, drawn = [], []
        for n, rate, bar in zip(chosen, rates.tolist(), bars.tolist(), strict=True):
            each, sample = places[n]
            file, frame = (
                each.info.files[each.modelled.file[sample]],
                int(each.modelled.frame[sample]),
            )
            draws.append(Draw(each.name, file.name, frame, float(expected[n]), rate, bar))
            drawn.append((file.content, frame))
        totals = {each.name: audit.Totals.of(_expected(each)) for each in self._recordings}
        design = msgspec.json.encode(Design(*hashes, seed, totals, draws))
        self._view.log.add_audit(design.decode(), drawn)

    def estimates(self) -> list[dict[str, Any]]:
        """Rows of audit.csv: the survey, then each site, then each recording."""
        if not (self.design and self.counts):
            return []
        totals, draws = self.design.totals, self.design.draws[: len(self.counts)]
        groups: dict[str, set[str]] = defaultdict(set, {WHOLE_SURVEY: set(totals)})
        for each in self._recordings:
            for title, site in each.info.deployment.columns.items():
                if title.lower() == "site" and site:
                    groups[f"site: {site}"].add(each.name)
        if len(totals) > 1:
            groups |= {f"./{name}" if name in groups else name: {name} for name in totals}
        chances = [min(1, draw.rate * draws[-1].bar) for draw in draws]
        table, rows = np.array([self.counts, [d.expected for d in draws], chances]), []
        for group, members in groups.items():
            own = table[:, [draw.recording in members for draw in draws]]
            total = sum((totals[name] for name in members), audit.Totals())
            estimate = audit.estimate_mean(own[0], own[1], own[2], total) if own.size else None
            figures = dict(zip(("mean_count", "low", "high"), estimate or (None,) * 3, strict=True))
            rows.append({"group": group, "frames_checked": own.shape[1], **figures})
        return rows

    def model_check(self) -> dict[str, float] | None:
        """The current model's error on the audit frames that it did not learn from."""
        draws, rows = self.design.draws if self.design else [], []
        for truth, draw, (each, row) in zip(self.counts, draws, self.places, strict=False):
            if frame_key(*each.key(row)) not in self._view.learned(each):
                said, n = each.modelled, each.frames.sample[row]
                covered = said.count_low[n] <= truth <= said.count_high[n]
                weight = 1 / min(1, draw.rate * draws[len(self.counts) - 1].bar)
                rows.append((abs(said.count[n] - truth), said.expected[n] - truth, covered, weight))
        table = np.array(rows, float).reshape(-1, 4)
        if len(table) < audit.MIN_FRAMES or np.isnan(table).any():
            return None
        figures = np.average(table[:, :3], axis=0, weights=table[:, 3]).tolist()
        return {
            "frames": len(table),
            **dict(zip(("mae", "bias", "coverage"), figures, strict=True)),
        }

    def _hashes(self) -> tuple[str, str]:
        frames, predictions = hashlib.sha256(self._view.log.region.encode()), hashlib.sha256()
        for each in self._recordings:
            frames.update(repr([file.name for file in each.info.files]).encode())
            frames.update(each.modelled.frame[_read(each)].astype("<u4").tobytes())
            predictions.update(_expected(each).tobytes())
        return frames.hexdigest(), predictions.hexdigest()


def _read(recording: RecordingView) -> Ints:
    return np.flatnonzero(recording.modelled.read)


def _expected(recording: RecordingView) -> Floats:
    """A model that only detects still says where to look."""
    frames = recording.modelled[_read(recording)]
    return np.where(np.isnan(frames.expected), frames.p_fish, frames.expected).astype(float)
