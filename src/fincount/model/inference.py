"""Run the network on frames: at the usual size, and again larger or smaller where that helps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, compress, groupby

import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.motion import with_context_that_helps
from fincount.media.sonar.rendered import between_sides
from fincount.model.card import Card, CloserLook
from fincount.model.change import Change, ChangeFinder, Patch, scenery_of, whole
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Maps, run_tiled
from fincount.model.runtime import OnnxBackend
from fincount.model.zoom import Zoomer, further_looks

_USUAL_DISCOUNT = 0.87

type _Shown = tuple[Frame, Change | None]
type _Seen = tuple[Frame, Maps]


def look(card: Card, backend: OnnxBackend, frames: Iterable[Frame]) -> Iterator[_Seen]:
    """Each frame as it was last looked at, with its maps. The choice rests on that frame alone."""
    if card.calibration.discounts_scenery:
        frames = with_context_that_helps(frames)
    looker = _Looker(card, backend)
    for batch in batched(frames, backend.batch_size, strict=False):
        shown = list(map(looker.with_change, batch))
        seen = looker.at_zoom(shown, 1.0)
        yield from looker.again(shown, seen, card.closer_look) if card.closer_look else seen


class _Looker:
    """Frames share their pictures and scenery, so it remembers what it made of the last few."""

    def __init__(self, card: Card, backend: OnnxBackend) -> None:
        self._rules, self._stride = card.calibration, card.architecture.stride
        self._backend, self._zoomer = backend, Zoomer()
        self._scenery = ArrayMemo(lambda pixels: self._run([stack_planes(pixels)])[0], 8)
        self._fan = ArrayMemo(between_sides, 2)
        rule = card.cheap_look if self._rules.discounts_scenery else None
        self._find_change = ChangeFinder(rule) if rule else None

    def with_change(self, frame: Frame) -> _Shown:
        if not self._find_change:
            return frame, None
        return frame, self._find_change(self._zoomer.frame(frame, 1.0))

    def at_zoom(self, shown: list[_Shown], zoom: float) -> list[_Seen]:
        drawn = [self._zoomer.frame(frame, zoom) for frame, _ in shown]
        looks = [
            (frame, self._patch(frame, change))
            for frame, (_, change) in zip(drawn, shown, strict=True)
        ]
        found = iter(self._run([stack_frame(frame)[:, *patch] for frame, patch in looks if patch]))
        seen = []
        for frame, patch in looks:
            scenery = scenery_of(frame)
            if scenery is None or patch == whole(scenery.shape):
                maps = next(found)
            else:
                maps = self._scenery(scenery)
                if patch:
                    maps = maps.with_patch(next(found), [e.start // self._stride for e in patch])
            seen.append((frame, self._cleaned(frame, maps)))
        return seen

    def again(self, shown: list[_Shown], seen: list[_Seen], rule: CloserLook) -> Iterator[_Seen]:
        wanted = [
            further_looks(frame, change, maps, rule, self._stride)
            for (frame, change), (_, maps) in zip(shown, seen, strict=True)
        ]
        closer, wider = (
            iter(self.at_zoom(list(compress(shown, flags)), zoom))
            for flags, zoom in zip(
                zip(*wanted, strict=True), (rule.zoom, 1 / rule.zoom), strict=True
            )
        )
        large = rule.large_pixels / self._stride
        for (frame, maps), (is_close, is_wide) in zip(seen, wanted, strict=True):
            if is_wide:
                maps = maps.with_large_fish(next(wider)[1], rule.zoom, large)
            if is_close:
                frame, finer = next(closer)
                maps = finer.with_large_fish(maps, rule.zoom, large * rule.zoom)
            yield frame, maps

    def _patch(self, frame: Frame, change: Change | None) -> Patch | None:
        shape = frame.picture.pixels.shape
        patch = change.patch(shape) if change else whole(shape)
        # A GPU gains more from batches of one shape than from smaller pictures.
        return whole(shape) if patch and self._backend.batch_size > 1 else patch

    def _run(self, stacks: list[Pixels]) -> list[Maps]:
        return [
            maps
            for _, alike in groupby(stacks, lambda stack: stack.shape)
            for maps in run_tiled(self._backend, np.stack(list(alike)), self._stride)
        ]

    def _cleaned(self, frame: Frame, maps: Maps) -> Maps:
        rules = self._rules
        if rules.discounts_scenery and frame.window and frame.background is None:
            # A moving camera has no scenery to discount, but the threshold allows for a discount.
            maps = replace(maps, centres=maps.centres * _USUAL_DISCOUNT)
        if frame.scenery is not None:
            maps = maps.without_scenery(self._scenery(frame.scenery))
        # Raw sonar has an area, and nothing but black beside its fan.
        if rules.keeps_to_fan and frame.picture.area_m2 is None:
            still = frame.picture.pixels if frame.background is None else frame.background
            inside = self._fan(still, self._stride)
            maps = maps if inside is None else maps.within(inside)
        return maps.near_peaks(rules.least_peak) if rules.least_peak else maps
