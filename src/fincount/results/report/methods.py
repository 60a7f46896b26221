"""A methods paragraph that says what was done in this survey, and no more."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fincount.core.durations import clock_text
from fincount.results.audit import Audit
from fincount.results.maxn_queue import maxn_checked

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView
    from fincount.results.view import SurveyView

_REFERENCES = {
    "Duffield et al. 2007": "Duffield, N., Lund, C. and Thorup, M. (2007). Priority sampling for "
    "estimation of arbitrary subset sums. Journal of the ACM 54(6), 32.",
    "Ellis and DeMartini 1995": "Ellis, D.M. and DeMartini, E.E. (1995). Evaluation of a video "
    "camera technique for indexing abundances of juvenile pink snapper, Pristipomoides "
    "filamentosus, and other Hawaiian insular shelf fishes. Fishery Bulletin 93(1), 67-77.",
    "Fay and Feuer 1997": "Fay, M.P. and Feuer, E.J. (1997). Confidence intervals for directly "
    "standardized rates: a method based on the gamma distribution. Statistics in Medicine 16(7), "
    "791-801.",
}


class Methods(NamedTuple):
    text: str
    references: list[str]


def methods_of(view: SurveyView, audit: Audit) -> Methods:
    recordings = view.recordings()
    read = [each for each in recordings if each.summary["status"] != "failed"]
    sentences = [*_counting(view, read), *_settings(view, read), *_checks(read), *_audit(audit)]
    if troubled := sum(each.summary["status"] != "ok" for each in recordings):
        some = _some(troubled, "recording")
        sentences.append(f"Footage that could not be read, in {some}, was left out.")
    text = " ".join(sentences)
    return Methods(text, [entry for cited, entry in _REFERENCES.items() if cited in text])


def _counting(view: SurveyView, read: Sequence[RecordingView]) -> Iterator[str]:
    models = Counter(f"{each.model.name} (SHA-256 {each.model.sha256[:12]})" for each in read)
    used = " and ".join(
        f"the model {name} for {_some(n, 'recording')}" for name, n in models.items()
    )
    frames = _some(sum(each.summary["frames"] for each in read), "frame")
    yield (
        f"Fish were counted in {frames} with fincount {view.run.program_version}"
        + (f", using {used}." if used else ".")
    )
    yield "A count is the number of fish visible in one frame."
    yield "MaxN (Ellis and DeMartini 1995) is a recording's largest count."
    if timed := [each for each in read if each.timed]:
        rules = timed[0].model.card.series
        if view.run.settings.upstream:
            yield (
                "Detections were linked into tracks, and a track counted as one passage if it "
                "ended on the other side of the counting line from where it began."
            )
        yield (
            f"Footage was sampled at {view.run.settings.fps:g} frames a second. Before MaxN was "
            "taken, a lone spike in the model's counts was cut to the higher of its neighbours."
        )
        yield f"Stretches with fish were joined where under {rules.event_join_s:g} s apart."
    if len(timed) < len(read):
        yield "Independent stills were each counted on their own."


def _settings(view: SurveyView, read: Sequence[RecordingView]) -> Iterator[str]:
    settings = view.run.settings
    windows = {(each.info.deployment.start_s, each.info.deployment.end_s) for each in read}
    if len(windows) > 1:
        yield "Each recording was analysed within its own window, from the deployments table."
    for start_s, end_s in windows - {(0, None)} if len(windows) == 1 else ():
        end = "its end" if end_s is None else clock_text(end_s)
        yield f"Each recording was analysed from {clock_text(start_s)} to {end}."
    if region := settings.region_xywh:
        yield "Only a region of {2} by {3} pixels at ({0}, {1}) was counted.".format(*region)
    if settings.range_m:
        yield "Sonar was counted at ranges from {:g} to {:g} m.".format(*settings.range_m)
    if settings.width_m:
        yield f"Sonar was counted in a strip {settings.width_m:g} m wide."


def _checks(read: Sequence[RecordingView]) -> Iterator[str]:
    files = [own for each in read for own in each.labels.values()]
    frames = sum(not label.blind for each in read for _, label in each.accepted)
    stretches = len({entry.batch for own in files for entry in own.stretches})
    tracks = len({(entry.act.content, entry.act.spots[0]) for own in files for entry in own.tracks})
    counted = {"frame": frames, "stretch": stretches, "track": tracks}
    if not (checked := [_some(n, noun) for noun, n in counted.items() if n]):
        yield (
            "No count was checked by a person outside the audit."
            if any(each.accepted for each in read)
            else ("No count was checked by a person.")
        )
        return
    listed = " and ".join(filter(None, [", ".join(checked[:-1]), checked[-1]]))
    yield f"A person checked {listed}, and their counts replace the model's."
    if any(each.adapted for each in read):
        yield "The model's detections were re-scored by a logistic regression on those checks."
    confirmed = Counter(map(maxn_checked, read))
    if confirmed["fully"] or confirmed["partly"]:
        partly = f", and partly checked for {confirmed['partly']}" * bool(confirmed["partly"])
        of = _some(len(read), "recording")
        yield f"MaxN was confirmed for {confirmed['fully']} of {of}{partly}."
    taxa = [row for each in read for row in each.taxon_rows]
    if any(row["maxn"] > (row.get("maxn_confirmed") or 0) for row in taxa):
        yield "MaxN by taxon includes names that were suggested from the person's examples."


def _audit(audit: Audit) -> Iterator[str]:
    if not (estimates := audit.estimates()):
        return
    whole = estimates[0]
    yield (
        f"Without sight of the model's points, a person counted {whole['frames_checked']:,} of "
        f"{whole['frames_drawn']:,} frames that were drawn at random by priority sampling "
        "(Duffield et al. 2007), and those counts also replace the model's."
    )
    if whole["mean_count"] is not None:
        part = f" (it {whole['note']})" if whole["note"] else ""
        yield (
            "A ratio estimate, with a gamma interval for missed fish (Fay and Feuer 1997), gave a "
            "mean of {mean_count:.3g} fish a frame, 95% interval {low:.3g} to {high:.3g}".format(
                **whole
            )
            + f"{part}."
        )


def _some(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{ending}"
