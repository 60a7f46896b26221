"""What people's labels add to a survey: confirmed MaxN, and the audit."""

import hashlib
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from fincount.analysis import audit
from fincount.core.arrays import Bools, Floats
from fincount.core.errors import FincountError
from fincount.labels.store import Label, ReviewStore
from fincount.media.fingerprint import fingerprint
from fincount.model.file import frame_key
from fincount.results.results import Results
from fincount.results.store import Track

MAXN_QUEUE, AUDIT_QUEUE = "maxn", "audit"
MAX_AUDIT = 10_000
WHOLE_SURVEY = "all"


class Draw(msgspec.Struct, frozen=True):
    recording: str
    file: str
    frame: int
    expected: float
    rate: float
    bar: float


class Audit(msgspec.Struct, frozen=True):
    """It keeps the predictions that it was drawn with, so it stays valid under a later model."""

    frames_hash: str
    predictions_hash: str
    seed: int
    totals: dict[str, audit.Totals]
    draws: list[Draw]


class Checks:
    def __init__(self, results: Results, tracks: list[Track]) -> None:
        self.results, self.tracks = results, tracks
        self.store = ReviewStore(results.folder, results.run.settings.region_text)
        self._files = {
            file: (t, i) for t, track in enumerate(tracks) for i, file in enumerate(track.files)
        }

    def locate(self, file: str, first: int, last: int) -> tuple[int, slice] | None:
        """The track that holds a file, and its samples between two frames."""
        if file not in self._files:
            return None
        track, number = self._files[file]
        return track, self.tracks[track].between(number, first, last)

    def confirmed(self) -> tuple[dict[str, int], list[dict[str, Any]]]:
        """MaxN by recording and by taxon, over all the accepted frames of each recording whose
        MaxN has been looked at."""
        frames: dict[str, list[tuple[str, int, Label]]] = defaultdict(list)
        for (file, frame), label in self.store.accepted().items():
            if file in self._files and self._in_survey(file, frame):
                frames[self.tracks[self._files[file][0]].recording].append((file, frame, label))
        maxn, taxa = {}, []
        for recording, labels in frames.items():
            if any(MAXN_QUEUE in label.queues for *_, label in labels):
                maxn[recording] = max(len(label.fish) for *_, label in labels)
                best: dict[str, dict[str, Any]] = {}
                for file, frame, label in labels:
                    for taxon, n in Counter(
                        mark.taxon for mark in label.fish if mark.taxon
                    ).items():
                        if n > best.get(taxon, {}).get("maxn_confirmed", 0):
                            best[taxon] = {"maxn_confirmed": n, "file": file, "frame": frame}
                taxa += [
                    {"recording": recording, "taxon": name, **best[name]} for name in sorted(best)
                ]
        return maxn, taxa

    def current_audit(self) -> Audit | None:
        """The latest audit, unless the survey has come to cover other frames since."""
        text = self.store.latest_audit()
        design = msgspec.json.decode(text, type=Audit) if text else None
        return design if design and design.frames_hash == self._hashes[0] else None

    def start_audit(self, size: int) -> None:
        """A larger size extends the current audit, as long as the predictions are the same."""
        if not audit.MIN_FRAMES <= size <= MAX_AUDIT:
            raise FincountError(f"an audit checks from {audit.MIN_FRAMES} to {MAX_AUDIT:,} frames")
        places = [(track, np.flatnonzero(_is_read(track))) for track in self.tracks]
        expected = np.concatenate([_expected(track)[i] for track, i in places])
        if not len(expected):
            raise FincountError("no frame of this survey was read")
        last = self.current_audit()
        same = last is not None and last.predictions_hash == self._hashes[1]
        seed = last.seed if last and same else int(np.random.default_rng().integers(2**62))
        chosen, rates, bars = audit.draw(expected, size, np.random.default_rng(seed))
        starts = np.cumsum([0, *(len(i) for _, i in places)])
        draws = []
        for n, rate, bar in zip(chosen, rates.tolist(), bars.tolist(), strict=True):
            track, samples = places[at := np.searchsorted(starts, n, "right") - 1]
            file, frame = track.key(samples[n - starts[at]])
            draws.append(Draw(track.recording, file, frame, float(expected[n]), rate, bar))
        totals = {track.recording: audit.Totals.of(_expected(track)[i]) for track, i in places}
        self.store.add_audit(
            msgspec.json.encode(Audit(*self._hashes, seed, totals, draws)).decode()
        )

    def audited(self, design: Audit) -> list[int]:
        """The true counts, up to the first frame that is still unchecked: none can be skipped."""
        labels, counts = self.store.accepted(), []
        for draw in design.draws:
            label = labels.get((draw.file, draw.frame))
            if label is None or AUDIT_QUEUE not in label.queues:
                break
            counts.append(len(label.fish))
        return counts

    def estimates(
        self, design: Audit, counts: list[int], sites: dict[str, str]
    ) -> list[dict[str, Any]]:
        """Rows of audit.csv: the survey, then each site, then each recording."""
        groups: dict[str, set[str]] = defaultdict(set, {WHOLE_SURVEY: set(design.totals)})
        for recording, site in sites.items():
            groups[f"site: {site}"].add(recording)
        if len(design.totals) > 1:
            groups |= {f"./{name}" if name in groups else name: {name} for name in design.totals}
        draws = design.draws[: len(counts)]
        table = np.array(
            [
                (y, d.expected, min(1, d.rate * draws[-1].bar))
                for y, d in zip(counts, draws, strict=True)
            ]
        )
        rows = []
        for group, members in groups.items():
            own = table[[draw.recording in members for draw in draws]]
            totals = sum((design.totals[name] for name in members), audit.Totals())
            estimate = (
                audit.estimate_mean(own[:, 0], own[:, 1], own[:, 2], totals) if len(own) else None
            )
            figures = dict(zip(("mean_count", "low", "high"), estimate or (None,) * 3, strict=True))
            rows.append({"group": group, "frames_checked": len(own), **figures})
        return rows

    def model_check(self, design: Audit, counts: list[int]) -> dict[str, float] | None:
        """The current model's error on the audit frames that it did not learn from."""
        hashes = {model.sha256 for model in self.results.run.models.values()}
        learned_by = {
            each: set((self.store.fact(f"learned:{each}") or "").split()) for each in hashes
        }
        rows = []
        for truth, draw in zip(counts, design.draws, strict=False):
            learned = learned_by[self.results.model_of(draw.recording).sha256]
            place = self.locate(draw.file, draw.frame, draw.frame)
            path = self.results.footage / draw.file
            if place and path.is_file() and frame_key(fingerprint(path), draw.frame) not in learned:
                (sample,) = self.tracks[place[0]].samples[place[1]]
                covered = sample["count_low"] <= truth <= sample["count_high"]
                weight = 1 / min(1, draw.rate * design.draws[len(counts) - 1].bar)
                rows.append(
                    (abs(sample["count"] - truth), sample["expected"] - truth, covered, weight)
                )
        table = np.array(rows, float).reshape(-1, 4)
        if len(table) < audit.MIN_FRAMES or np.isnan(table).any():
            return None
        figures = np.average(table[:, :3], axis=0, weights=table[:, 3]).tolist()
        return {
            "frames": len(table),
            **dict(zip(("mae", "bias", "coverage"), figures, strict=True)),
        }

    def _in_survey(self, file: str, frame: int) -> bool:
        """Inside the soak window, even if another frame rate now samples other frames."""
        track, number = self._files[file]
        here = self.tracks[track].between(number, frame, frame)
        return bool(here.stop > 0 and here.start < len(self.tracks[track].samples))

    @cached_property
    def _hashes(self) -> tuple[str, str]:
        frames, predictions = hashlib.sha256(self.store.region.encode()), hashlib.sha256()
        for track in self.tracks:
            read = _is_read(track)
            frames.update(repr(track.files).encode() + track.samples["frame"][read].tobytes())
            predictions.update(_expected(track)[read].tobytes())
        return frames.hexdigest(), predictions.hexdigest()


def _is_read(track: Track) -> Bools:
    return np.asarray(np.isfinite(track.samples["p_fish"]))


def _expected(track: Track) -> Floats:
    """A model that only detects still says where to look."""
    expected = track.samples["expected"]
    return np.where(np.isnan(expected), track.samples["p_fish"], expected).astype(float)
