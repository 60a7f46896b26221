"""MaxN for each deployment and taxon: a table with its zeros, and CheckEM's count file."""

import logging
from pathlib import Path, PurePosixPath

import numpy as np

from fincount.analysis.series import supported_counts
from fincount.core.errors import FincountError
from fincount.core.names import fold, some_of
from fincount.formats import checkem
from fincount.formats.sheets import column_name
from fincount.results.corrected import RecordingView
from fincount.results.csv_files import write_records
from fincount.results.exports.request import Request
from fincount.results.maxn_queue import taxon_confirmed
from fincount.results.summary import Record
from fincount.results.tables import own_columns

_log = logging.getLogger("fincount")

UNIDENTIFIED = "unidentified"
_COLUMNS = ["recording", "taxon", "maxn", "confirmed", "analysed_s", "status"]


def write_table(request: Request) -> Path:
    """A row for every recording and every taxon of the survey. What was not read stays empty."""
    path, recordings = request.file("maxn.csv"), request.view.recordings()
    found = list(map(_maxn_by_taxon, recordings))
    taxa = sorted(
        {taxon for own in found for taxon in own or ()}, key=lambda name: (not name, name)
    )
    rows: list[Record] = []
    for recording, own in zip(recordings, found, strict=True):
        shared = recording.info.deployment.columns | {"recording": recording.name}
        summary = {name: recording.summary.get(name) for name in ("analysed_s", "status")}
        for taxon in taxa or [""]:
            maxn, confirmed = (
                (None, None)
                if own is None
                else own.get(taxon) or (0, taxon_confirmed(recording, taxon))
            )
            counts = {"maxn": maxn, "confirmed": None if confirmed is None else int(confirmed)}
            rows.append(shared | summary | counts | {"taxon": taxon or UNIDENTIFIED})
    with request.outputs.writing(path) as draft:
        write_records(draft, rows, list(dict.fromkeys(_COLUMNS + own_columns(recordings))))
    return path


def write_checkem(request: Request) -> Path:
    recordings = request.view.recordings()
    listed = [each for each in recordings if each.info.deployment.name] or recordings
    sheet = checkem.campaign_of(Path(request.view.run.deployments or "").name)
    campaign = checkem.campaign_of(request.path.name) or _cell(listed[0], "campaignid") or sheet
    campaign = campaign or request.view.folder.resolve().name
    path, known = (
        request.file(checkem.file_name(campaign)),
        {fold(s.name): s for s in request.species},
    )
    counts, unread, unsure = dict[tuple[str, ...], int](), [], []
    for recording, opcode in zip(listed, _opcodes(listed), strict=True):
        if (own := _maxn_by_taxon(recording)) is None:
            unread.append(opcode)
        for taxon, (maxn, confirmed) in (own or {}).items():
            unsure += [f"{taxon or UNIDENTIFIED} at {opcode}"] * (not confirmed)
            ranks = checkem.ranks_of(taxon)
            if (species := known.get(fold(taxon))) and (species.family or species.genus):
                given = (
                    species.family,
                    species.genus,
                    species.species.removeprefix(f"{species.genus} "),
                )
                family, genus, name = (
                    a or b for a, b in zip(given, checkem.ranks_of(""), strict=True)
                )
                ranks = family, genus, name
            key = _cell(recording, "campaignid") or campaign, opcode, *ranks
            counts[key] = max(maxn, counts.get(key, 0))
    rows = [dict(zip(checkem.COLUMNS, (*key, n), strict=True)) for key, n in counts.items()]
    with request.outputs.writing(path) as draft:
        write_records(draft, rows, checkem.COLUMNS)
    unlisted = [each.name for each in recordings if each not in listed]
    named = [
        (r["genus"], r["species"]) for r in rows if r["family"] == checkem.UNKNOWN != r["genus"]
    ]
    for names, message in [
        (unread, "Not read, so set successful_count to No, or CheckEM will fill in zeros: %s"),
        (unsure, "Not confirmed in review, so these counts are the model's: %s"),
        (unlisted, "Left out, as they have no row in the deployments sheet: %s"),
        (sorted({f"{a} {b}" for a, b in named}), "No family is known, so pass --species for: %s"),
    ]:
        if names:
            _log.warning(message, some_of(names, 10))
    return path


def _maxn_by_taxon(recording: RecordingView) -> dict[str, tuple[int, bool]] | None:
    """MaxN, and whether a person named all its fish. Unnamed fish are under "". None if unread."""
    frames, taxa = recording.frames, recording.taxa
    if not frames.read.any():
        return None
    if recording.summary.get("maxn") is None:
        raise FincountError(f"the model of {recording.name} only detects, so there is no MaxN")
    sure = [taxon_confirmed(recording, taxon) for taxon in taxa.taxon]
    found = dict(zip(taxa.taxon, zip(taxa.maxn.tolist(), sure, strict=True), strict=True))
    named = np.bincount(recording.frame_of[recording.fish.taxon != ""], minlength=len(frames))
    rest = (frames.count - named).clip(0)
    supported = supported_counts(rest, frames.checked | (not recording.timed))
    unnamed = int(np.nanmax(supported, initial=0)) if found else int(recording.summary["maxn"])
    return found | (
        {"": (unnamed, bool((rest[frames.checked] == unnamed).any()))} if unnamed else {}
    )


def _cell(recording: RecordingView, *names: str) -> str:
    cells = {
        column_name(t).replace("_", ""): c for t, c in recording.info.deployment.columns.items()
    }
    return next(filter(None, map(cells.get, names)), "")


def _opcodes(recordings: list[RecordingView]) -> list[str]:
    """What the sheet calls each. Failing that, its file's stem, or its path if two share one."""
    paths = [(PurePosixPath(each.name), each.info.files[0].name) for each in recordings]
    stems = [path.stem if str(path) == first_file else path.name for path, first_file in paths]
    unique = len(set(stems)) == len(stems)
    return [
        _cell(each, "opcode", "sample") or (stem if unique else each.name)
        for each, stem in zip(recordings, stems, strict=True)
    ]
