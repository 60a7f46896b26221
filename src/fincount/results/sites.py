"""Recordings pooled by the `site` column of the deployments table."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.names import one_spelling
from fincount.results.maxn_queue import maxn_checked, taxon_confirmed
from fincount.results.summary import Record

if TYPE_CHECKING:
    from fincount.results.audit import Audit
    from fincount.results.corrected import RecordingView

_AUDIT_COLUMNS = {"frames_checked": "audit_frames", "mean_count": "audit_mean_count"}
_AUDIT_COLUMNS |= {"low": "audit_low", "high": "audit_high"}
SITE_COLUMNS = [
    *"site taxon recordings failed analysed_s frames mean_maxn mean_maxn_se".split(),
    *["mean_maxn_confirmed", "mean_count", "richness", *_AUDIT_COLUMNS.values()],
]


def sites_of(recordings: Sequence[RecordingView]) -> list[str]:
    """Each recording's site, or "". `North reef` and `north reef` are one site."""
    names = [recording.info.site for recording in recordings]
    spelling = one_spelling(names)
    return [spelling[name] for name in names]


def by_site(recordings: Sequence[RecordingView]) -> dict[str, list[RecordingView]]:
    """Nothing unless a site is given. Recordings without one stand together under ""."""
    groups = defaultdict(list)
    for recording, site in zip(recordings, sites_of(recordings), strict=True):
        groups[site].append(recording)
    return dict(groups) if any(groups) else {}


def site_rows(recordings: Sequence[RecordingView], audit: Audit) -> list[Record]:
    """Rows of sites.csv: each site for all fish, and then each site for each taxon."""
    groups, rows, by_taxon = by_site(recordings), [], defaultdict(list)
    taxa = sorted({taxon for own in groups.values() for each in own for taxon in each.taxa.taxon})
    for site, own in groups.items():
        read = [each for each in own if each.summary["status"] != "failed"]
        summaries = [each.summary for each in read]
        timed = [row["analysed_s"] for row in summaries if "analysed_s" in row]
        shared = {"site": site, "recordings": len(read), "failed": len(own) - len(read)}
        shared |= {"analysed_s": sum(timed) if timed else None}
        shared |= {"frames": sum(row["frames"] for row in summaries) or None}
        counted = [row for row in summaries if row.get("maxn") is not None]
        checked = all(maxn_checked(each) == "fully" for each in read)
        estimate = audit.of_site(site)
        rows.append(
            shared
            | _maxn([row["maxn"] for row in counted])
            | {
                "mean_maxn_confirmed": _mean(_each(summaries, "maxn_confirmed"))
                if checked
                else None
            }
            | {"mean_count": _mean(_each(counted, "mean_count"), _each(counted, "frames"))}
            | {
                "richness": len({t for each in read for t in each.taxa.taxon})
                if taxa and read
                else None
            }
            | {column: estimate.get(name) for name, column in _AUDIT_COLUMNS.items()}
        )
        fish = Counter(name for each in read if len(each.taxa) for name in each.fish.taxon)
        for taxon in taxa:
            by_taxon[taxon].append(shared | {"taxon": taxon} | _of_taxon(read, taxon, fish[taxon]))
    return rows + [row for taxon in taxa for row in by_taxon[taxon]]


def site_bins(recordings: Sequence[RecordingView]) -> list[Record]:
    """Rows of site_bins.csv: one series for each site, from its recordings that have a clock."""
    rows = []
    for site, own in by_site(recordings).items():
        pooled = defaultdict(list)
        for row in (row for each in own for row in each.bins if row.get("timestamp")):
            pooled[row["timestamp"]].append(row)
        for timestamp in sorted(pooled, key=_instant):
            read = [row for row in pooled[timestamp] if row["analysed_s"]]
            counted = [row for row in read if row.get("mean_count") is not None]
            rows.append(
                {
                    "site": site,
                    "timestamp": timestamp,
                    "recordings": len(read),
                    "analysed_s": float(sum(_each(read, "analysed_s"))),
                    "mean_count": _mean(_each(counted, "mean_count"), _each(counted, "analysed_s")),
                    "maxn": max(_each(read, "maxn"), default=None),
                }
            )
    return rows


def _instant(timestamp: str) -> datetime:
    """For sorting times with and without a zone together."""
    moment = datetime.fromisoformat(timestamp)
    return (moment - (moment.utcoffset() or timedelta())).replace(tzinfo=None)


def _of_taxon(read: list[RecordingView], taxon: str, fish: int) -> Record:
    """A recording that was read and does not show the taxon has none of it."""
    maxn = [int(each.taxa.maxn[each.taxa.taxon == taxon].sum()) for each in read]
    confirmed = all(taxon_confirmed(each, taxon) for each in read)
    return _maxn(maxn) | {
        "mean_maxn_confirmed": _mean(maxn) if confirmed else None,
        "mean_count": fish / sum(each.summary["frames"] for each in read) if read else None,
    }


def _maxn(values: list[int]) -> Record:
    error = statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None
    return {"mean_maxn": _mean(values), "mean_maxn_se": error}


def _each(rows: list[Record], name: str) -> list[float]:
    return [row[name] for row in rows if row.get(name) is not None]


def _mean(values: Sequence[float], weights: list[float] | None = None) -> float | None:
    return float(np.average(np.array(values, float), weights=weights)) if values else None
