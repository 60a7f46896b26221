import numpy as np
import pytest

from fincount.analysis.taxa import (
    EMBEDDING,
    TaxonExamples,
    by_track,
    gallery_order,
    suggest,
    taxon_accuracy,
    taxon_counts,
)
from fincount.core.detections import Detections
from fincount.core.errors import InputError
from fincount.labels.species import Species, read_species

NAMES = np.array(["Bream", "Luderick", "Whiting"], object)


def looks(kinds, seed=0):
    centres = np.random.default_rng(99).normal(size=(3, EMBEDDING))
    vectors = centres[kinds] + np.random.default_rng(seed).normal(0, 0.6, (len(kinds), EMBEDDING))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def test_a_few_examples_name_their_kind_and_leave_strangers_unknown():
    known = [0] * 2000 + [1]
    unseen = np.vstack([looks([0, 1, 2], seed=1), np.full(EMBEDDING, np.nan)])
    examples = TaxonExamples(NAMES[known], looks(known))
    names, scores = suggest(unseen, examples)
    assert names.tolist() == ["Bream", "Luderick", "", ""]
    assert ((scores[:2] > 0.5) & (scores[:2] < 1)).all() and np.isnan(scores[2:]).all()
    np.testing.assert_array_equal(suggest(unseen, examples[::-1])[1], scores)


def test_one_named_species_is_not_given_to_every_fish():
    names, _ = suggest(looks([0, 1], seed=1), TaxonExamples(NAMES[[0]], looks([0])))
    assert names.tolist() == ["Bream", ""]
    assert suggest(looks([0]), TaxonExamples.none())[0].tolist() == [""]


@pytest.mark.parametrize("tracks", [0, 2, 60, 1700])
def test_the_gallery_puts_like_fish_together(tracks):
    kinds = np.random.default_rng(0).integers(3, size=tracks)
    order = gallery_order(np.vstack([np.full(EMBEDDING, np.nan), looks(kinds)]))
    assert sorted(order) == list(range(tracks + 1)) and order[-1] == 0
    assert np.count_nonzero(np.diff(kinds[order[:-1] - 1])) <= 4


def test_a_tracks_look_is_the_mean_of_its_readable_views():
    views = looks([0, 1, 1])
    views[:2] = np.nan
    numbers, mean = by_track(views, np.array([9, 4, 4]))
    assert numbers.tolist() == [4, 9] and np.isnan(mean[1]).all()
    np.testing.assert_allclose(mean[0], views[2], atol=1e-3)


def test_each_taxon_has_its_own_maxn_and_first_arrival():
    fish = Detections.of(
        np.zeros((7, 2)),
        track=[1, 2, 1, 3, 4, 2, 5],
        taxon=["Bream", "Whiting", "Bream", "Bream", "", "Whiting", "Whiting"],
        taxon_score=[1, 0.8, 1, 0.7, np.nan, 0.8, 0.9],
    )
    every = np.ones(6, bool)
    counts = taxon_counts(fish, np.array([0, 1, 2, 2, 2, 5, 5]), np.arange(6) * 10.0, every, every)
    assert counts.taxon.tolist() == ["Bream", "Whiting"]
    assert counts.maxn.tolist() == [2, 2] and counts.confirmed_maxn.tolist() == [1, 0]
    assert (counts.maxn_time_s.tolist(), counts.first_s.tolist()) == ([20, 50], [0, 10])
    assert len(taxon_counts(Detections.of(), np.empty(0, int), np.zeros(6), every, every)) == 0


def test_accuracy_is_a_mean_over_taxa_and_unknown_is_wrong():
    assert taxon_accuracy(["a"] * 4 + ["b", ""], ["a"] * 4 + ["", "a"]) == 0.5
    assert taxon_accuracy([""], ["a"]) is None


@pytest.mark.parametrize(
    "text",
    [
        "Chrysophrys auratus\n\n# a comment\nLabridae  spp\nchrysophrys AURATUS\n",
        '"Chrysophrys auratus",,\r\nLabridae spp,,\r\n',
        "Species\nChrysophrys auratus\nLabridae spp\n",
        "Our list\n\nFAMILY;Genus;Species\nSparidae;Chrysophrys;auratus\nLabridae;Unknown;NA\n",
        "family,genus,species\nSparidae,Chrysophrys,Chrysophrys auratus\nLabridae,,\n",
        "Code\tScientific name\n1\tChrysophrys auratus\n2\tLabridae spp\n",
    ],
)
def test_species_lists_as_people_save_them(tmp_path, text):
    (path := tmp_path / "species.csv").write_text(text, encoding="utf-8-sig")
    assert [each.name for each in read_species(path)] == ["Chrysophrys auratus", "Labridae spp"]


def test_a_sheet_keeps_the_ranks(tmp_path):
    (path := tmp_path / "species.csv").write_text("family,genus,species\nSparidae,Pagrus,major\n")
    assert read_species(path) == [Species("Pagrus major", "Sparidae", "Pagrus", "major")]


@pytest.mark.parametrize(
    ("text", "cause"), [("\n", "no names"), ("Sparidae;Pagrus\nLabridae;Coris\n", "none is headed")]
)
def test_an_unusable_species_list_is_refused(tmp_path, text, cause):
    (path := tmp_path / "species.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_species(path)
