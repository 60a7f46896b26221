"""What the page is told of a recording and of a frame.

`hidden` rows are still to be audited, and nothing of the model's is told about them.
"""

import math
from collections.abc import Set
from dataclasses import replace
from itertools import pairwise
from typing import Any

import cv2
import msgspec
import numpy as np

from fincount.core.arrays import Floats
from fincount.core.detections import NO_TRACK, Detections
from fincount.labels.acts import Entry, FrameLabel, Length, Mark, Stretch
from fincount.labels.replay import FileLabels
from fincount.media.overlay import heat_layer
from fincount.results.corrected import RecordingView
from fincount.results.corrections import CONFIRMED, REJECTED
from fincount.results.records import NO_SAMPLE
from fincount.review.echogram import has_echogram
from fincount.review.places import Footage, Place

type Json = dict[str, Any]

_FIGURES = ("count", "count_low", "count_high", "p_fish")
_PATH_ROWS = 30


def series_of(footage: Footage, hidden: Set[int]) -> Json:
    recording, axis = footage.recording, footage.axis
    frames, masked = recording.frames, list(hidden)

    def column(values: Floats) -> list[float]:
        shown = values.astype(float).round(2)
        shown[masked] = np.nan
        return list(shown.tolist())

    runs = np.flatnonzero(np.diff(frames.stretch, prepend=-2, append=-2))
    return {
        "number": recording.number,
        "timed": recording.timed,
        "echogram": has_echogram(recording),
        "times": axis.round(4).tolist(),
        "file": frames.file.tolist(),
        "frame": frames.frame.tolist(),
        **{name: column(getattr(frames, name)) for name in _FIGURES},
        "unadapted": column(frames.model_count.round()) if recording.adapted else None,
        "hidden": masked,
        "events": [[event["start_s"], event["end_s"]] for event in recording.events],
        "stretches": [
            [float(axis[first]), float(axis[stop - 1]), bool(frames.stretch[first])]
            for first, stop in pairwise(runs)
            if frames.stretch[first] >= 0
        ],
        "labelled": [float(axis[row]) for row, _ in recording.accepted],
    }


def frame_of(footage: Footage, place: Place, hidden: Set[int], blind: bool) -> Json:
    recording, position = footage.recording, footage.position(place)
    row, own = recording.row(place.file, place.frame), labels_of(recording, place.file)
    blind |= row in hidden
    label, stretch = own.latest(place.frame, blind), stretch_at(own, place.frame)
    sampled = row is not None and recording.frames.sample[row] != NO_SAMPLE
    answer: Json = {
        "place": place._asdict(),
        "name": recording.info.files[place.file].name,
        "time_s": position if recording.timed else None,
        "axis": round(position, 4),
        "revision": recording.revision,
        "blind": blind,
        "sampled": bool(sampled),
        "accepted": bool(label and label.accepted),
        "edited": label is not None and label.blind == blind,
        "sonar": recording.info.traits.in_metres,
        "metres_per_unit": recording.passage.metres_per_unit,
        "line": recording.passage.line,
        "lengths": [],
        "tracks": [],
    }
    if blind:
        return answer | {"marks": label.marks if label else []}
    fish = fish_near(footage, position, hidden) if row is None else recording.fish_at(row)
    if row is not None and sampled:
        answer |= _model_at(recording, row)
    return answer | {
        "marks": _annotated(label, marks_of(fish)) if label else marks_of(fish),
        "stretch": stretch and {"batch": stretch.batch, "present": stretch.act.present},
        "tracks": _tracks_at(footage, position, fish, row),
        "lengths": [
            _ruler(act, answer["metres_per_unit"] or 0)
            for _, _, act in own.others
            if isinstance(act, Length) and act.frame == place.frame
        ],
    }


def labels_of(recording: RecordingView, file: int) -> FileLabels:
    return recording.labels.get(file, FileLabels())


def stretch_at(labels: FileLabels, frame: int) -> Entry[Stretch] | None:
    return next((e for e in labels.stretches if e.act.frame <= frame <= e.act.frame_end), None)


def fish_near(footage: Footage, position: float, hidden: Set[int]) -> Detections:
    """The fish of the nearest row, each moved along its track toward the row on the other side."""
    axis, recording = footage.axis, footage.recording
    after = int(np.searchsorted(axis, position - 1e-6))
    rows = [row for row in (after - 1, after) if 0 <= row < len(axis)]
    near, *other = sorted(rows, key=lambda row: abs(axis[row] - position))
    if near in hidden:
        return Detections.of()
    fish = recording.fish_at(near)
    if not other or other[0] in hidden or abs(axis[near] - position) < 1e-6:
        return fish
    there, xy = recording.fish_at(other[0]), fish.xy.copy()
    _, own, theirs = np.intersect1d(fish.track, there.track, return_indices=True)
    xy[own] += (
        (there.xy[theirs] - xy[own]) * (position - axis[near]) / (axis[other[0]] - axis[near])
    )
    return replace(fish, xy=xy)


def marks_of(fish: Detections) -> list[Json]:
    """Only a name that a person gave is a `taxon`. Any other is `suggested`."""
    boxes = np.column_stack([fish.xy, fish.wh]).astype(float).round(3).tolist()
    columns = (
        fish.taxon,
        (fish.taxon_score == 1).tolist(),
        fish.track.tolist(),
        fish.checked.tolist(),
    )
    return [
        dict(zip(("x", "y", "width", "height"), box, strict=True))
        | {"taxon" if given else "suggested": taxon, "checked": checked}
        | ({} if track == NO_TRACK else {"track": track})
        for box, taxon, given, track, checked in zip(boxes, *columns, strict=True)
    ]


def _annotated(label: FrameLabel, counted: list[Json]) -> list[Json]:
    """A label's marks, with the track and any suggested name of the counted fish at each."""
    known = {(mark["x"], mark["y"]): mark for mark in counted}

    def extras(mark: Mark) -> Json:
        there = known.get((round(mark.x, 3), round(mark.y, 3)), {}) if mark.kind == "fish" else {}
        return {name: there[name] for name in ("track", "suggested") if name in there}

    return [msgspec.to_builtins(mark) | extras(mark) for mark in label.marks]


def _model_at(recording: RecordingView, row: int) -> Json:
    sample = recording.frames.sample[row]
    model = {name: float(getattr(recording.modelled, name)[sample]) for name in _FIGURES}
    model["unadapted"] = float(recording.frames.model_count[row].round())
    if not (heat := recording.heat(row)):
        return {"model": model}
    layer = cv2.cvtColor(heat_layer(heat, (256, 256)), cv2.COLOR_RGBA2BGRA)
    return {"model": model, "heat": cv2.imencode(".png", layer)[1].tobytes()}


def _tracks_at(footage: Footage, position: float, fish: Detections, row: int | None) -> list[Json]:
    """The tracks of a frame's fish, and then those that were rejected here."""
    recording, verdicts = footage.recording, dict[int, int]()
    if row is not None and (sample := int(recording.frames.sample[row])) != NO_SAMPLE:
        raw = recording.scored
        span = raw.observations.span(sample)
        numbers, said = raw.observations.candidates.track[span], raw.verdicts.verdict[span]
        verdicts = dict(zip(numbers.tolist(), said.tolist(), strict=True))
    middle = int(np.searchsorted(footage.axis, position))
    span = slice(*np.searchsorted(recording.frame_of, [middle - _PATH_ROWS, middle + _PATH_ROWS]))
    around, tracks = recording.fish[span], recording.tracks
    found = []
    for at in np.flatnonzero(np.isin(tracks.track, fish.track)):
        number, given = int(tracks.track[at]), tracks.taxon_score[at] == 1
        found.append(
            {"track": number, "frames": int(tracks.frames[at])}
            | {"direction": int(recording.passage.direction[at])}
            | {"taxon": "", "suggested": "", "taxon" if given else "suggested": tracks.taxon[at]}
            | {"verdict": "confirmed" if verdicts.pop(number, None) == CONFIRMED else ""}
            | {"path": around.xy[around.track == number].astype(float).round(2).tolist()}
        )
    blank = {"frames": 0, "taxon": "", "suggested": "", "verdict": "rejected"}
    return found + [blank | {"track": n} for n, verdict in verdicts.items() if verdict == REJECTED]


def _ruler(length: Length, metres_per_unit: float) -> Json:
    return {
        "from": {"x": length.x, "y": length.y},
        "to": {"x": length.x_end, "y": length.y_end},
        "metres": math.hypot(length.x_end - length.x, length.y_end - length.y) * metres_per_unit,
    }
