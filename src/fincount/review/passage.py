"""What the page for the passage audit asks of the server. It is never sent a model's count."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from fincount.core.errors import FincountError
from fincount.results.passage_audit import Drawn, PassageAudit
from fincount.results.view import SurveyView
from fincount.review import player
from fincount.review.frames import FrameServer
from fincount.review.places import Footage, Place

type _Fish = Annotated[int, msgspec.Meta(ge=0, le=100_000)]


class Counted(msgspec.Struct):
    upstream: _Fish
    downstream: _Fish


def overview(view: SurveyView) -> dict[str, Any]:
    audit = PassageAudit(view)
    counts = [each and Counted(each.upstream, each.downstream) for each in audit.counts()]
    drawn = audit.draw.stretches if audit.draw else []
    places = _places(view)
    recordings = view.recordings()
    stretches = [
        {"count": count}
        | (
            {"name": (own := recordings[place.recording]).name, "line": own.passage.line}
            if (place := places.get(stretch.content))
            else {}
        )
        for stretch, count in zip(drawn, counts, strict=True)
    ]
    # Seeing the totals move would tell a person what the model had counted.
    estimates = audit.estimates() if all(counts) else []
    return {"upstream": view.run.settings.upstream, "stretches": stretches, "totals": estimates}


def pictures(view: SurveyView, server: FrameServer, number: int) -> Iterator[bytes]:
    draw = PassageAudit(view).draw
    stretch: Drawn = (draw.stretches if draw else [])[number]
    if not (place := _places(view).get(stretch.content)):
        raise FincountError("the footage of this stretch is no longer in the survey")
    footage = Footage(view.recording(place.recording), server)
    ends = (footage.position(place._replace(frame=n)) for n in (stretch.frame, stretch.frame_end))
    return player.stretch(footage, *ends)


def _places(view: SurveyView) -> dict[str, Place]:
    return {
        file.content: Place(recording, number, 0)
        for recording, info in enumerate(view.infos)
        for number, file in enumerate(info.files)
    }
