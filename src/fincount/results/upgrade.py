"""Open a results folder of format 1, which had `details.sqlite` and no raw output.

Its counts and points are carried into a store as they are. It knew files only by name, so each is
tied to its fingerprint when it is first found.
"""

import json
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np

from fincount.analysis.counts import Counts
from fincount.analysis.tracks import link
from fincount.core.database import connect
from fincount.core.deployment import Deployment
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.observations import Observations
from fincount.labels.schema import UNIDENTIFIED
from fincount.labels.store import ReviewStore
from fincount.media.files import open_source
from fincount.media.fingerprint import fingerprint
from fincount.results import run_info, store
from fincount.results.records import FileInfo, Frames, RecordingInfo
from fincount.results.run_info import RunInfo
from fincount.results.store import Store, writing_store
from fincount.results.writing import OLD_STORE, writing_outputs

_FIGURES = ["p_fish", "count", "expected", "count_low", "count_high", "uncertainty"]
_SAMPLE = np.dtype(
    [("file", "<u4"), ("frame", "<u4"), ("time_s", "<f8"), *((name, "<f4") for name in _FIGURES)]
)
_RESULTS = "recording status message duration_s analysed_s frames maxn maxn_time_s maxn_raw "
_RESULTS += "maxn_confirmed mean_count first_fish_s fish_fraction maxn_file maxn_frame"
_SAME_LENGTH_S = 0.05


def is_results_folder(folder: Path) -> bool:
    """Whether a survey has finished in a folder."""
    old = (folder / OLD_STORE).is_file() and (folder / run_info.FILE_NAME).is_file()
    return old or (folder / store.FILE_NAME).is_file()


def open_store(folder: Path, writable: bool) -> Store:
    """A folder's store. Format 1 is converted: in place if `writable`, or else elsewhere."""
    path = folder / store.FILE_NAME
    if path.is_file():
        return Store(path)
    if not is_results_folder(folder):
        raise InputError(folder, "it is not the results folder of a finished survey")
    if writable:
        with writing_outputs(folder) as drafts:
            if not path.is_file():
                _convert(folder, drafts / store.FILE_NAME, migrate_labels(folder))
                (drafts / store.FILE_NAME).replace(path)
        return Store(path)
    scratch = Path(tempfile.mkdtemp(prefix="fincount-"))
    _convert(folder, scratch / store.FILE_NAME, ReviewStore(folder, writable=False))
    opened = Store(scratch / store.FILE_NAME)
    weakref.finalize(opened, rmtree, scratch, ignore_errors=True)
    return opened


def migrate_labels(folder: Path) -> ReviewStore:
    """Bring a folder's labels up to date, while its tables still tell how long their files were."""
    log = ReviewStore(folder)
    labelled = log.places()
    if labelled and (folder / OLD_STORE).is_file() and not (folder / store.FILE_NAME).is_file():
        with connect(folder / OLD_STORE) as old:
            files = dict(old.execute("SELECT recording, files FROM tracks"))
        for name, (row, *_) in _table(folder, "recordings")[0].items():
            content, duration_s = UNIDENTIFIED + name, _number(row.get("duration_s"))
            whole = json.loads(files.get(name, "[]")) == [name] and row.get("status") == "ok"
            if whole and duration_s and content in labelled:
                log.set_setting(f"duration of {content}", str(duration_s))
    return log


def identify_files(
    results: Store, infos: list[RecordingInfo], log: ReviewStore, root: Path
) -> list[RecordingInfo]:
    """Give fingerprints to the files that are known only by name, as far as they can be found."""
    found = {}
    for old, places in log.places().items():
        if old.startswith(UNIDENTIFIED):
            nearby = [*places, root / old.removeprefix(UNIDENTIFIED)]
            duration_s = log.setting(f"duration of {old}")
            if path := next((p for p in nearby if _could_be(p, duration_s)), None):
                found[old] = fingerprint(path)
    if found:
        log.note_identities(found)
    unfound = log.places()

    def identified(file: FileInfo) -> FileInfo:
        path = root / file.name
        if not file.content.startswith(UNIDENTIFIED) or file.content in unfound:
            return file
        if not path.is_file():
            return file
        content, status = fingerprint(path), path.stat()
        if log.identify(file.content) not in (content, file.content):
            return replace(file, content=log.identify(file.content))
        return replace(file, content=content, size=status.st_size, modified_ns=status.st_mtime_ns)

    changed = {
        number: replace(info, files=files)
        for number, info in enumerate(infos)
        if not info.raw_output and (files := list(map(identified, info.files))) != info.files
    }
    if changed:
        results.update(results.run, changed)
    return [changed.get(number, info) for number, info in enumerate(infos)]


def _could_be(path: Path, duration_s: str | None) -> bool:
    """A file's length is all that format 1 kept to tell it from another of its name."""
    if not path.is_file() or duration_s is None:
        return path.is_file()
    try:
        timeline = open_source(path).timeline
    except FincountError:
        return False
    return abs(timeline.duration_s + timeline.lost_tail_s - float(duration_s)) < _SAME_LENGTH_S


def _convert(folder: Path, target: Path, log: ReviewStore) -> None:
    path = folder / run_info.FILE_NAME
    run = replace(
        RunInfo.from_json(path, path.read_bytes()), format_version=run_info.FORMAT_VERSION
    )
    with connect(folder / OLD_STORE) as old, writing_store(target, run) as new:
        for model in run.models.values():
            learned = log.setting(f"learned:{model.sha256}") or ""
            new.add_fact(f"learned:{model.sha256}", learned.encode())
        for info, frames in _recordings(
            folder, run, old.execute("SELECT * FROM tracks").fetchall()
        ):
            new.add(info, frames, _observations(old, info, frames))


def _recordings(
    folder: Path, run: RunInfo, tracks: list[Any]
) -> Iterator[tuple[RecordingInfo, Frames]]:
    # Some of format 1's results are only in its tables, which people may have saved anew.
    summaries, own_columns = _table(folder, "recordings")
    all_frames, all_bins = _table(folder, "frames")[0], _table(folder, "bins")[0]
    for name, files, packed in tracks:
        samples, names = np.frombuffer(packed, _SAMPLE), json.loads(files)
        row = summaries.get(name, [{}])[0]
        by_frame = {(r["file"], r["frame"]): r for r in all_frames.get(name, [])}
        rows = [
            by_frame.get((names[f], str(n)), {}) for f, n in samples[["file", "frame"]].tolist()
        ]
        times, period_s = samples["time_s"], 1 / run.settings.fps
        timed, duration_s = bool(np.isfinite(times).any()), _number(row.get("duration_s"))
        if timed and duration_s is None:
            duration_s = float(times[-1]) + period_s
        starts = [_number(each["start_s"]) or 0.0 for each in all_bins.get(name, [])]
        start_s, end_s = min(starts, default=run.settings.start_s), None
        last_s = start_s + (_number(row.get("analysed_s")) or 0)
        if timed and duration_s and times[-1] < last_s < duration_s - _SAME_LENGTH_S:
            end_s = last_s if row.get("status") == "ok" else None
        clocks = [_moment(each.get("timestamp")) for each in rows]
        deployment = Deployment(start_s, end_s, columns={t: row.get(t, "") for t in own_columns})
        if timed and clocks[0]:
            deployment = replace(deployment, stated_start=clocks[0] - timedelta(seconds=times[0]))
        if (zone := next(filter(None, clocks), datetime.min).strftime("%:z")) and not timed:
            deployment = replace(deployment, time_zone=zone)
        steps = np.diff(times, append=end_s or duration_s or 0.0)
        frames = Frames.of(
            samples["file"],
            samples["frame"],
            time_s=times,
            span_s=np.where(steps > max(1.0, 3 * period_s), period_s, steps) if timed else 0,
            taken_at=None if timed else [each and each.replace(tzinfo=None) for each in clocks],
            area_m2=[_number(each.get("area_m2")) for each in rows],
            **{figure: samples[figure] for figure in Counts.__dataclass_fields__},
        )
        message = [row["message"]] if row.get("message") else []
        sound = row.get("status", "ok") == "ok" and frames.read.all()
        kind = run.kinds[name]
        info = RecordingInfo(
            name,
            kind,
            kind,
            [FileInfo(each, UNIDENTIFIED + each if len(samples) else "") for each in names],
            deployment,
            duration_s,
            damage=[] if sound else message or ["some frames were not read"],
            notes=message if sound else [],
            raw_output=False,
        )
        yield info, frames


def _observations(old: Any, info: RecordingInfo, frames: Frames) -> Observations:
    """The counted points stand in for the candidates."""
    query = "SELECT frame, points, png FROM frames WHERE file = ?"
    seen = {
        (file, frame): (points, heat)
        for file, each in enumerate(info.files)
        for frame, points, heat in old.execute(query, [each.name])
    }
    keys = zip(frames.file.tolist(), frames.frame.tolist(), strict=True)
    rows = [seen.get(key, (b"", b"")) for key in keys]
    points = np.frombuffer(b"".join(each for each, _ in rows), "<f4").reshape(-1, 3)
    frame_of = np.arange(len(rows)).repeat([len(each) // 12 for each, _ in rows])
    found, heat = Detections.of(points[:, :2], points[:, 2]), [each for _, each in rows]
    scale = 0.015 if info.traits.in_metres else 1
    observations = Observations.from_arrays(
        found, frame_of, top=frames.p_fish, heat=heat, scale_xy=(scale, scale)
    )
    track = link(observations, None if info.duration_s is None else frames.time_s)
    return replace(observations, candidates=replace(found, track=track))


def _table(folder: Path, name: str) -> tuple[dict[str, list[dict[str, str]]], list[str]]:
    """A table's rows by recording, and the titles of the user's own columns."""
    from fincount.formats.sheets import Sheet  # It needs pandas, which is slow to load.

    path, rows = folder / f"{name}.csv", dict[str, list[dict[str, str]]]()
    if not path.is_file():
        return rows, []
    sheet = Sheet(path, "recording")
    cells = [sheet.text(column).tolist() for column in sheet.titles]
    for values in zip(*cells, strict=True):
        row = dict(zip(sheet.titles.values(), values, strict=True))
        rows.setdefault(row[sheet.titles["recording"]], []).append(row)
    return rows, [title for title in sheet.titles.values() if title not in _RESULTS.split()]


def _number(text: str | None) -> float | None:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return None


def _moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "")
    except ValueError:
        return None
