"""How an audit is stored.

A round is one draw over some recordings. It keeps the estimates that it was drawn with, so it holds
under any later model or lesson, and it lists far more frames than were asked for, so it can grow.
Footage that joins the survey later gets a round of its own.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from fincount.analysis.audit import Sample, Totals, draw
from fincount.core.arrays import Floats, Ints
from fincount.core.versioned import decode_versioned
from fincount.labels.store import ReviewStore
from fincount.results.corrected import RecordingView

FORMAT_VERSION = 2
MAX_FRAMES = 10_000


class Part(msgspec.Struct, frozen=True):
    """A recording in a round. `key` stands for its frames, whatever its files are called."""

    key: str
    site: int
    totals: Totals


class Draw(msgspec.Struct, frozen=True, array_like=True):
    part: int
    content: str
    frame: int
    stratum: int
    expected: float
    rate: float
    bar: float


class Round(msgspec.Struct, frozen=True):
    parts: list[Part]
    draws: list[Draw]

    def sample(self) -> Sample:
        rows = [(self.parts[d.part].site, d.stratum, d.expected, d.rate, d.bar) for d in self.draws]
        site, stratum, *rest = np.array(rows).T
        return Sample(site.astype(int), stratum.astype(int), *rest)


class Change(msgspec.Struct, frozen=True):
    """One press of Draw: how many frames of each round are asked for, and any new round."""

    format_version: int
    sizes: list[int]
    added: Round | None = None


@dataclass(frozen=True)
class Population:
    """The sampled frames of a recording that were read."""

    key: str
    frames: int

    @classmethod
    def of(cls, recording: RecordingView, region: str) -> Population:
        frames = recording.frames[rows_to_draw(recording)]
        files, starts = np.unique(frames.file, return_index=True)
        pieces = zip(files.tolist(), np.split(frames.frame.astype("<i4"), starts[1:]), strict=False)
        texts = sorted(
            recording.info.files[f].content.encode() + own.tobytes() for f, own in pieces
        )
        return cls(hashlib.sha256(b"".join([region.encode(), *texts])).hexdigest(), len(frames))


def rows_to_draw(recording: RecordingView) -> Ints:
    return np.flatnonzero(recording.frames.read & (recording.frames.sample >= 0))


def draw_round(
    recordings: Sequence[RecordingView], keys: Sequence[str], sites: Sequence[str]
) -> Round:
    rows = [rows_to_draw(recording) for recording in recordings]
    expected = [_expected(each)[own] for each, own in zip(recordings, rows, strict=True)]
    site = np.unique(sites, return_inverse=True)[1]
    part = np.arange(len(rows)).repeat([len(own) for own in rows])
    rng = np.random.default_rng()
    chosen, sample = draw(np.concatenate(expected), site[part], MAX_FRAMES, rng)
    columns = [part[chosen], np.concatenate(rows)[chosen], *list(sample.columns().values())[1:]]
    return Round(
        list(map(Part, keys, site.tolist(), map(Totals.of, expected), strict=True)),
        [
            Draw(number, *recordings[number].key(row), *rest)
            for number, row, *rest in zip(*(column.tolist() for column in columns), strict=True)
        ],
    )


def read_rounds(
    log: ReviewStore, stored: list[str], by_key: dict[str, RecordingView]
) -> tuple[list[Round], list[int]]:
    """Every round, and how many of its frames are asked for."""
    rounds, sizes = list[Round](), list[int]()
    for text in stored:
        if "format_version" in msgspec.json.decode(text, type=dict[str, msgspec.Raw]):
            change = decode_versioned(log.path, text.encode(), Change, FORMAT_VERSION)
            rounds, sizes = rounds + [change.added] * bool(change.added), change.sizes  # type: ignore[list-item]
        else:
            rounds = [_from_version_1(msgspec.json.decode(text, type=_Version1), log, by_key)]
            sizes = [len(rounds[0].draws)]
    return rounds, sizes


def _expected(recording: RecordingView) -> Floats:
    """A model that only detects still says where to look."""
    frames = recording.frames
    return np.where(np.isnan(frames.expected), frames.p_fish, frames.expected).astype(float)


class _Draw1(msgspec.Struct):
    recording: str
    file: str
    frame: int
    expected: float
    rate: float
    bar: float


class _Version1(msgspec.Struct):
    totals: dict[str, Totals]
    draws: list[_Draw1]


def _from_version_1(old: _Version1, log: ReviewStore, by_key: dict[str, RecordingView]) -> Round:
    """Version 1 drew from one stratum, and knew a recording by the name of its first file or of its
    folder. One that is gone, or has other frames now, gets a key that matches nothing."""
    names = list(old.totals)
    draws = [
        Draw(
            names.index(d.recording),
            log.content_of_v1(d.file),
            d.frame,
            0,
            d.expected,
            d.rate,
            d.bar,
        )
        for d in old.draws
    ]
    known = {}
    for key, recording in by_key.items():
        first = recording.info.files[0]
        known[first.content if first.name == recording.name else recording.name] = key
    parts = []
    for number, (name, totals) in enumerate(old.totals.items()):
        key = known.get(log.content_of_v1(name), known.get(name, ""))
        if key:
            rows = rows_to_draw(by_key[key]).tolist()
            drawn = {(each.content, each.frame) for each in draws if each.part == number}
            if len(rows) != totals.frames or not drawn <= set(map(by_key[key].key, rows)):
                key = ""
        parts.append(Part(key, 0, totals))
    return Round(parts, draws)
