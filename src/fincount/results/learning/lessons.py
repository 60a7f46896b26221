"""A lesson for each site, and names for the whole survey, from the labels as they are now.

Both are worked out when they are first used, and neither decodes any footage.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from fincount.analysis.adapt import Adapted, learn
from fincount.analysis.calibration import Calibration
from fincount.analysis.taxa import TaxonExamples, suggest
from fincount.core.arrays import Ints
from fincount.core.detections import Detections
from fincount.core.observations import Observations
from fincount.results.cache import key_of
from fincount.results.corrections import Labels
from fincount.results.learning.crops import CropStore
from fincount.results.learning.teaching import Examples, Teaching
from fincount.results.learning.waters import Water, waters_of

if TYPE_CHECKING:
    from fincount.results.view import SurveyView


class SiteLesson:
    """What the labels of one water teach its model."""

    def __init__(self, learner: Learner, water: Water, teachings: list[Teaching]) -> None:
        self.water, self.teachings, self._learner = water, teachings, learner

    @cached_property
    def adapted(self) -> Adapted:
        key = key_of(self.water, [each.key for each in self.teachings])
        slot = f"lesson of {self.water}"
        text = self._learner.survey.cache.latest(
            slot, key, lambda: msgspec.json.encode(self._fit())
        )
        return msgspec.json.decode(text, type=Adapted)

    @property
    def frames(self) -> int:
        """How many labelled frames it learned from."""
        now, before = self.adapted.calibration.lesson, self._start.lesson
        return (now.frames if now else 0) - (before.frames if before else 0)

    @property
    def _start(self) -> Calibration:
        return self._learner.survey.run.models[self.teachings[0].info.model].card.calibration

    def _fit(self) -> Adapted:
        examples = [self._learner.examples(each) for each in self.teachings]
        observations = Observations.concatenate([each.observations for each in examples])
        marks = [frame for each in examples for frame in each.marks]
        if not any(f.features.size for f in (observations.candidates, *(m.fish for m in marks))):
            return Adapted(self._start)
        return learn(observations, marks, self._start)


class Names:
    """The fish that people have named in a survey, with any that its model brings along."""

    def __init__(self, learner: Learner, teachings: list[Teaching]) -> None:
        self._learner, self._teachings = learner, teachings

    @cached_property
    def examples(self) -> TaxonExamples:
        parts = [self._learner.model_examples]
        for teaching in self._teachings:
            own, known = (
                self._learner.examples(teaching),
                self._learner.crops.known(teaching.info.id),
            )
            parts.append(TaxonExamples(own.taxa, known.of(own.crop_keys)))
        return TaxonExamples.concatenate(parts)

    def suggested(self, id: str, fish: Detections, keys: Ints) -> Detections:
        """A recording's fish, with a suggestion for each unnamed one whose crops are known."""
        unnamed = fish.taxon == ""
        tracks, place = np.unique(keys[unnamed], return_inverse=True)
        names, scores = suggest(self._learner.crops.known(id).of(tracks), self.examples)
        taxon, score = fish.taxon.copy(), fish.taxon_score.copy()
        taxon[unnamed], score[unnamed] = names[place], scores[place]
        return replace(fish, taxon=taxon, taxon_score=score)


class Learner:
    """A lesson, or the names, stay the same object for as long as they would come out the same."""

    def __init__(self, survey: SurveyView) -> None:
        self.survey, self.crops = survey, CropStore(survey.cache)
        self.teachings: list[Teaching] = []
        self.lessons: dict[Water, SiteLesson] = {}
        self.names: Names | None = None
        self._taught: dict[int, tuple[object, Teaching]] = {}
        self._examples: dict[str | None, Examples] = {}
        self._names_key: object = None
        self.told: set[str] = set()

    @cached_property
    def waters(self) -> list[Water | None]:
        """Each recording's. It is None if its model gives nothing to learn from."""
        return waters_of(self.survey.infos, self.survey.run)

    @cached_property
    def model_examples(self) -> TaxonExamples:
        packed = self.survey.store.fact("taxa")
        return TaxonExamples.unpack(packed) if packed else TaxonExamples.none()

    def update(self, labels: Mapping[int, Labels], revisions: Mapping[int, int]) -> None:
        """Take in the labels and their revision, by recording."""
        teachings = self._teachings(labels, revisions)
        # Identical copies share their labels, which must not count twice.
        distinct = {each.key: each for each in teachings.values() if each.key}
        self.teachings = [distinct[key] for key in sorted(distinct)]
        self._examples = {key: each for key, each in [*self._examples.items()] if key in distinct}
        by_water: dict[Water, dict[str, Teaching]] = defaultdict(dict)
        for number, each in teachings.items() if teachings and self.survey.adapts else ():
            if each.key and (water := self.waters[number]):
                by_water[water][each.key] = each
        earlier, self.lessons = self.lessons, {}
        for water, own in by_water.items():
            old, keys = earlier.get(water), sorted(own)
            same = old and [each.key for each in old.teachings] == keys
            self.lessons[water] = (
                old if old and same else SiteLesson(self, water, [own[k] for k in keys])
            )
        naming = [each for each in self.teachings if each.has_names]
        key = [(each.key, self.crops.versions[each.info.id]) for each in naming]
        if key != self._names_key:
            self._names_key = key
            self.names = Names(self, naming) if naming or len(self.model_examples) else None

    def lesson_for(self, number: int) -> SiteLesson | None:
        water = self.waters[number] if self.lessons else None
        return self.lessons.get(water) if water else None

    def examples(self, teaching: Teaching) -> Examples:
        if not (examples := self._examples.get(teaching.key)):
            survey, id = self.survey, teaching.info.id
            seen, fps = survey.observations(id), survey.run.settings.fps
            examples = teaching.examples(seen, survey.store.frames(id), fps)
            self._examples[teaching.key] = examples
        return examples

    def _teachings(
        self, labels: Mapping[int, Labels], revisions: Mapping[int, int]
    ) -> dict[int, Teaching]:
        if not labels:
            return {}
        run, log, drawn = self.survey.run, self.survey.log, defaultdict(set)
        audited, marked = log.drawn(), log.features()
        for content, frame in audited:
            drawn[content].add(frame)
        for number, own in labels.items():
            stamp, info = (revisions[number], len(audited), len(marked)), self.survey.infos[number]
            if number not in self._taught or self._taught[number][0] != (stamp, info):
                sampling = run.settings.fps, run.settings.sequence, log.region
                setting = repr((run.models[info.model].sha256, sampling))
                self._taught[number] = (
                    (stamp, info),
                    Teaching(info, own, dict(drawn), marked, setting),
                )
        return {number: self._taught[number][1] for number in labels}
