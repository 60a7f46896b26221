"""The passage audit: stretches drawn at random, a person's blind counts, and corrected totals."""

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from fincount.analysis.passage_audit import STRETCH_S, corrected_total, draw_stretches, strata_of
from fincount.core.errors import FincountError
from fincount.core.gate import Line
from fincount.core.versioned import decode_versioned
from fincount.labels.acts import PassageCount
from fincount.results.summary import Record

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView
    from fincount.results.view import SurveyView

FORMAT_VERSION = 1
SIZES = (10, 2000)


class Drawn(msgspec.Struct, frozen=True):
    """A stretch of one file, and what had been counted in it when it was drawn."""

    content: str
    frame: int
    frame_end: int
    upstream: float
    downstream: float
    stratum: int = 0


class Draw(msgspec.Struct, frozen=True):
    """The counts are frozen here, so that no later lesson or correction can bias the estimate.
    `sizes` has the number of stretches in each stratum."""

    format_version: int
    sizes: list[int]
    upstream: float
    downstream: float
    analysed_s: float
    stretches: list[Drawn]


class PassageAudit:
    """An audit belongs to one direction and line. Another line has an audit of its own."""

    def __init__(self, view: SurveyView) -> None:
        settings = view.run.settings
        self._view, self._gate = view, _gate_text(settings.upstream, settings.line)
        self._name = f"passage audit {self._gate} {settings.region_text}"
        text = view.log.setting(self._name) if settings.upstream else None
        self.draw = (
            decode_versioned(view.folder, text.encode(), Draw, FORMAT_VERSION) if text else None
        )

    def draw_anew(self, size: int, rng: np.random.Generator | None = None) -> None:
        """Draw about `size` stretches in place of any earlier draw, whose counts stay stored."""
        if not SIZES[0] <= size <= SIZES[1]:
            raise FincountError("a passage audit has from {} to {} stretches".format(*SIZES))
        recordings = [each for each in self._view.recordings() if each.passage.gate]
        every = [stretch for recording in recordings for stretch in _stretches(recording)]
        if not every:
            raise FincountError("there is no passage to audit; survey with --upstream first")
        up, down = np.array([(each.upstream, each.downstream) for each in every]).T
        strata = strata_of(up + down)
        drawn = [
            msgspec.structs.replace(every[row], stratum=int(strata[row]))
            for row in draw_stretches(up + down, size, rng or np.random.default_rng())
        ]
        analysed_s = sum(each.summary["analysed_s"] for each in recordings)
        totals = float(up.sum()), float(down.sum()), analysed_s
        self.draw = Draw(FORMAT_VERSION, np.bincount(strata).tolist(), *totals, drawn)
        self._view.log.set_setting(self._name, msgspec.json.encode(self.draw).decode())

    def count(self, number: int, upstream: int, downstream: int) -> int:
        """Record a person's count of one of the drawn stretches."""
        own = (self.draw.stretches if self.draw else [])[number]
        act = PassageCount(own.content, own.frame, own.frame_end, self._gate, upstream, downstream)
        return self._view.record([act])

    def counts(self) -> list[PassageCount | None]:
        """The latest count of each drawn stretch."""
        self._view.log.refresh()
        stretches = self.draw.stretches if self.draw else []
        latest = {
            (content, act.frame, act.frame_end): act
            for content in {each.content for each in stretches}
            for _, _, act in self._view.log.labels(content).others
            if isinstance(act, PassageCount) and act.gate == self._gate
        }
        return [latest.get((each.content, each.frame, each.frame_end)) for each in stretches]

    def estimates(self) -> list[Record]:
        """The rows of passage_audit.csv. Totals are empty until enough has been counted."""
        if not (draw := self.draw):
            return []
        pairs = [pair for pair in zip(draw.stretches, self.counts(), strict=True) if pair[1]]
        strata = np.array([drawn.stratum for drawn, _ in pairs], int)
        errors = np.reshape(
            [(c.upstream - d.upstream, c.downstream - d.downstream) for d, c in pairs if c], (-1, 2)
        )
        rows = []
        for name, weights in {"upstream": (1, 0), "downstream": (0, 1), "net": (1, -1)}.items():
            model = float(np.dot(weights, (draw.upstream, draw.downstream)))
            total = corrected_total(model, np.array(draw.sizes), strata, errors @ weights)
            figures = [total.estimate, total.low, total.high] if total else [np.nan] * 3
            figures = np.clip(figures, -np.inf if name == "net" else 0, None).round(1).tolist()
            rows.append(
                {"direction": name, "analysed_s": draw.analysed_s}
                | {"stretches_drawn": len(draw.stretches), "stretches_counted": len(pairs)}
                | {"model": round(model, 1)}
                | {
                    column: value if total else None
                    for column, value in zip(("total", "low", "high"), figures, strict=True)
                }
            )
        return rows


def _gate_text(upstream: str | None, line: Line | None) -> str:
    return " ".join([str(upstream), *(f"{value:g}" for value in line or ())])


def _stretches(recording: RecordingView) -> list[Drawn]:
    """The time that was read, in pieces that each lie within one file."""
    frames = recording.frames
    read = np.flatnonzero(frames.read & (frames.span_s > 0))
    slot = (frames.time_s[read] - recording.extent[0] + 1e-6) // STRETCH_S
    breaks = (np.diff(slot) != 0) | (np.diff(frames.file[read]) != 0)
    firsts, lasts = read[np.r_[True, breaks]], read[np.r_[breaks, True]]
    tally = recording.passage.tally(np.r_[frames.time_s[firsts], recording.extent[1] + 1])
    counts = np.nan_to_num([tally.upstream, tally.downstream]).T.tolist()
    return [
        Drawn(*recording.key(int(first)), int(frames.frame[last]), *count)
        for first, last, count in zip(firsts, lasts, counts, strict=True)
    ]
