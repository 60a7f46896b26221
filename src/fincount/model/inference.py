"""Run the network on frames: at the usual size, and again larger or smaller where that helps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, compress, groupby

import numpy as np

from fincount.core.arrays import Bools, Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.motion import scenery_of, with_context_that_helps
from fincount.media.sonar.rendered import between_sides
from fincount.model.card import Card, CheapLook, CloserLook
from fincount.model.change import ChangeFinder
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Maps, correction, run_tiled
from fincount.model.patches import Patch, patch_around, patches_around, whole
from fincount.model.runtime import OnnxBackend
from fincount.model.zoom import Zoomer, further_looks

_USUAL_DISCOUNT = 0.87

type _Shown = tuple[Frame, Bools | None]
"""A frame, and where it differs from its scenery."""
type _Seen = tuple[Frame, Maps]


def look(card: Card, backend: OnnxBackend, frames: Iterable[Frame]) -> Iterator[_Seen]:
    """Each frame as it was last looked at, with its maps. They rest on its own window alone."""
    if card.calibration.discounts_scenery:
        frames = with_context_that_helps(frames)
    looker = _Looker(card, backend)
    for moment, alike in groupby(frames, looker.moment):
        if moment:
            yield from looker.following(list(alike))
            continue
        for batch in batched(alike, backend.batch_size, strict=False):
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
        self._cheap = card.cheap_look or CheapLook()
        self._find_change = ChangeFinder(self._cheap.contrast_share)
        self._compares = bool(card.cheap_look) and self._rules.discounts_scenery
        # A GPU gains more from batches of one shape than from smaller pictures.
        self._cuts = backend.batch_size == 1
        self._follows = bool(card.cheap_look) and self._cuts and not card.closer_look

    def moment(self, frame: Frame) -> object:
        """What the frames that share a full look have in common. Only raw sonar has any."""
        if self._follows and frame.window and frame.picture.area_m2 is not None:
            return frame.window, frame.time_s // (2 * self._cheap.follow_s)
        return None

    def following(self, frames: list[Frame]) -> Iterator[_Seen]:
        """A full look at the middle frame, and at the others only around what that one shows."""
        rule, middle = self._cheap, frames[len(frames) // 2]
        (full,) = self._run([stack_frame(middle)])
        shape = middle.picture.pixels.shape
        patches = patches_around(full.centres >= rule.follow_score, shape, rule.follow_pixels)
        near = [abs(frame.time_s - middle.time_s) <= rule.follow_s for frame in frames]
        as_in_full = None
        if patches != [whole(shape)] and sum(near) > (2 if patches else 1):
            # With less of the scene around it, the network thinks better of a faint mark.
            as_in_full = correction(self._patched(middle, patches, full), full)
        for frame, is_near in zip(frames, near, strict=True):
            if frame is middle:
                maps = full
            elif is_near and as_in_full:
                maps = as_in_full(self._patched(frame, patches, full))
            else:
                (maps,) = self._run([stack_frame(frame)])
            yield frame, self._cleaned(frame, maps)

    def with_change(self, frame: Frame) -> _Shown:
        return frame, self._find_change(self._zoomer.frame(frame, 1.0)) if self._compares else None

    def at_zoom(self, shown: list[_Shown], zoom: float) -> list[_Seen]:
        drawn = [self._zoomer.frame(frame, zoom) for frame, _ in shown]
        cuts = [self._patches(f, changed) for f, (_, changed) in zip(drawn, shown, strict=True)]
        in_full = [cut is None for cut in cuts]
        found, seen = iter(self._run(list(map(stack_frame, compress(drawn, in_full))))), []
        for frame, cut in zip(drawn, cuts, strict=True):
            if cut is None or (scenery := scenery_of(frame)) is None:
                maps = next(found)
            else:
                maps = self._patched(frame, cut, self._scenery(scenery))
            seen.append((frame, self._cleaned(frame, maps)))
        return seen

    def again(self, shown: list[_Shown], seen: list[_Seen], rule: CloserLook) -> Iterator[_Seen]:
        wanted = [
            further_looks(frame, changed, maps, rule, self._stride)
            for (frame, changed), (_, maps) in zip(shown, seen, strict=True)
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

    def _patches(self, frame: Frame, changed: Bools | None) -> list[Patch] | None:
        """None calls for the whole frame."""
        if changed is None:
            return None
        shape, rule = frame.picture.pixels.shape, self._cheap
        patches = patch_around(changed, shape, rule.margin_pixels, rule.least_pixels)
        return None if patches == [whole(shape)] or (patches and not self._cuts) else patches

    def _patched(self, frame: Frame, patches: list[Patch], elsewhere: Maps) -> Maps:
        found = self._run([stack_frame(frame, patch) for patch in patches])
        corners = [[edge.start // self._stride for edge in patch] for patch in patches]
        return elsewhere.with_patches(found, corners)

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
