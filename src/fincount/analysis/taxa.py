"""Names for tracks from a few examples, and the counts of each taxon.

An embedding is the crop model's vector for a fish. It has unit length, or is NaN if unknown.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fincount.analysis.series import supported_counts
from fincount.analysis.tracks import Members
from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.columns import Columns
from fincount.core.detections import Detections

EMBEDDING = 416
_MOST_EXAMPLES = 1500
_MOST_CLUSTERED = 1500
_CHUNK = 4096


@dataclass(frozen=True)
class NamingRules:
    """`ridge` regularises the fit, and `sharpness` turns its outputs into odds. A fish is left
    unknown if its score is under `least_score`. The score fades out over `likeness`, the cosine
    to the nearest example of its taxon, so that what is unlike any gets no name."""

    ridge: float = 0.05
    sharpness: float = 8.0
    likeness: tuple[float, float] = (0.35, 0.65)
    least_score: float = 0.25


@dataclass(frozen=True, eq=False)
class TaxonExamples(Columns):
    """Fish that a person has named."""

    taxon: Texts
    embedding: Floats

    @classmethod
    def none(cls) -> TaxonExamples:
        return cls(np.empty(0, object), np.empty((0, EMBEDDING), np.float16))


@dataclass(frozen=True, eq=False)
class TaxonCounts(Columns):
    """A row for each taxon of a recording, by name.

    `maxn` is the most of it in one sample, suggested names included, and `confirmed_maxn` the most
    that a person named. `first_s` is its first arrival.
    """

    taxon: Texts
    maxn: Ints
    maxn_sample: Ints
    maxn_time_s: Floats
    first_s: Floats
    confirmed_maxn: Ints
    tracks: Ints


def by_track(embeddings: Floats, track: Ints) -> tuple[Ints, Floats]:
    """The track numbers in order, and for each the mean of its views that could be read."""
    members = Members.of(track)
    mean = members.mean(np.nan_to_num(embeddings))
    length = np.linalg.norm(mean, axis=1, keepdims=True)
    return members.track, (mean / np.where(length > 0, length, np.nan)).astype(np.float16)


def suggest(
    embeddings: Floats, examples: TaxonExamples, rules: NamingRules | None = None
) -> tuple[Texts, Floats]:
    """A name and a score below 1 for each embedding, or "" and NaN where it stays unknown.

    This is kernel ridge regression on the examples. Their order does not matter.

        names, scores = suggest(embeddings, TaxonExamples(known_names, known_embeddings))
    """
    from scipy.special import softmax

    rules = rules or NamingRules()
    taxon, score = np.full(len(embeddings), "", object), np.full(len(embeddings), np.nan, "f4")
    names, label, known = _balanced(examples)
    if not len(names):
        return taxon, score
    is_of = label[:, None] == np.arange(len(names))
    # A taxon with many examples must not crowd out one with few.
    ridge = rules.ridge * np.maximum(1, np.bincount(label) / 10)[label]
    weights = np.linalg.solve(np.exp(known @ known.T - 1) + np.diag(ridge), is_of - 1 / len(names))
    readable = np.flatnonzero(np.isfinite(embeddings[:, 0]))
    for start in range(0, len(readable), _CHUNK):
        rows = readable[start : start + _CHUNK]
        cosine = embeddings[rows].astype(np.float32) @ known.T
        chances = softmax(rules.sharpness * np.exp(cosine - 1) @ weights.astype("f4"), axis=1)
        best = chances.argmax(axis=1)
        nearest = np.where(is_of.T[best], cosine, -1).max(axis=1)
        sure = chances.max(axis=1) * np.interp(nearest, rules.likeness, (0, 0.99))
        named = sure >= rules.least_score
        taxon[rows[named]], score[rows[named]] = names[best[named]], sure[named]
    return taxon, score


def _balanced(examples: TaxonExamples) -> tuple[Texts, Ints, Floats]:
    """The names, and the usable examples with the place of each one's name. A taxon with more
    than its share is thinned evenly."""
    examples = examples[(examples.taxon != "") & np.isfinite(examples.embedding[:, 0])]
    names, label = np.unique(examples.taxon, return_inverse=True)
    order = np.lexsort((*examples.embedding[:, :4].T, label))
    share = max(3, _MOST_EXAMPLES // max(len(names), 1))
    groups = np.split(order, np.cumsum(np.bincount(label)))
    kept = np.concatenate([rows[:: -(-len(rows) // share) or 1] for rows in groups])
    return names, label[kept], examples.embedding[kept].astype(np.float32)


def gallery_order(embeddings: Floats) -> Ints:
    """The rows in an order that puts like fish together. Unknown ones come last."""
    known = np.isfinite(embeddings[:, 0])
    return np.r_[_clustered(embeddings, np.flatnonzero(known)), np.flatnonzero(~known)]


def _clustered(embeddings: Floats, rows: Ints) -> Ints:
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(rows) < 3:
        return rows
    if len(rows) <= _MOST_CLUSTERED:
        vectors = embeddings[rows].astype(np.float32)
        apart = np.sqrt((2 - 2 * vectors @ vectors.T).clip(0))[np.triu_indices(len(rows), 1)]
        return np.asarray(rows[leaves_list(linkage(apart, "ward"))])
    # Clustering takes the square of the time, so a large gallery is first cut along its main axis.
    sample = embeddings[rows[:: len(rows) // 500]].astype(np.float32)
    axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    place = embeddings[rows] @ axis
    cut = np.clip(np.count_nonzero(place < place.mean()), len(rows) // 4, 3 * len(rows) // 4)
    parts = np.split(rows[np.argsort(place, kind="stable")], [cut])
    return np.concatenate([_clustered(embeddings, part) for part in parts])


def taxon_counts(
    fish: Detections, frame_of: Ints, times_s: Floats, read: Bools, exempt: Bools
) -> TaxonCounts:
    """MaxN and first arrival by taxon, from a recording's counted fish. Unnamed ones are left out.

    As for all fish, a lone spike is cut down unless its sample is `exempt`, but never below what a
    person named. A taxon with nothing left has no row. Of the samples that show a taxon's MaxN, the
    one with its surest fish is given.
    """
    named = fish.taxon != ""
    fish, frame_of = fish[named], frame_of[named]
    names = sorted(set(fish.taxon))
    maxn, sample, first, confirmed, tracks = np.zeros((5, len(names)), int)
    for row, name in enumerate(names):
        own = fish.taxon == name
        scores: Floats = np.nan_to_num(fish.taxon_score[own])
        counts, by_person, sureness = (
            np.bincount(frame_of[own], weights, len(times_s))
            for weights in (None, scores == 1, scores * fish.score[own])
        )
        supported: Floats = supported_counts(np.where(read, counts, np.nan), exempt)
        supported = np.fmax(supported, by_person)
        maxn[row], first[row] = supported.max(), np.argmax(supported > 0)
        fullest: Ints = np.flatnonzero(supported == maxn[row])
        order = -sureness[fullest], -by_person[fullest], counts[fullest]
        sample[row] = fullest[np.lexsort(order)[0]]
        confirmed[row], tracks[row] = by_person.max(), len(np.unique(fish.track[own]))
    return TaxonCounts(
        np.array(names, object), maxn, sample, times_s[sample], times_s[first], confirmed, tracks
    )[maxn > 0]


def taxon_accuracy(true: ArrayLike, given: ArrayLike) -> float | None:
    """The mean over the true taxa of the share of their fish that were given that name.

    A fish left unknown counts as wrong. Fish without a true name are left out.
    """
    truth, names = np.asarray(true, object), np.asarray(given, object)
    shares = [(names[truth == name] == name).mean() for name in sorted(set(truth) - {""})]
    return float(np.mean(shares)) if shares else None
