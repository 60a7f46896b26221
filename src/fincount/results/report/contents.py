"""What the report shows, from the corrected view."""

import numpy as np

from fincount.results.audit import Audit
from fincount.results.corrected import RecordingView
from fincount.results.csv_files import texts_of
from fincount.results.report import page
from fincount.results.report.charts import Series, count_chart, range_strip
from fincount.results.tables import own_columns
from fincount.results.view import SurveyView


def render_report(view: SurveyView, audit: Audit) -> str:
    recordings, drawn = view.recordings(), len(audit.places)
    taxa = [row for row in texts_of("taxa", recordings) if row["maxn_confirmed"]]
    return page.render_report(
        title=view.footage.name,
        recordings=texts_of("recordings", recordings),
        own_columns=own_columns(recordings),
        events=texts_of("events", recordings),
        exhibits={each.name: _figures(each) for each in recordings if each.best_row is not None},
        cards=list({model.sha256: model.card for model in view.run.models.values()}.values()),
        checked=page.Checked(taxa, audit.estimates(), drawn, audit.model_check(), audit.outdated),
        fps=view.run.settings.fps,
        version=view.run.program_version,
    )


def _figures(recording: RecordingView) -> page.Exhibit:
    frames, counts, strip = recording.frames, recording.model.card.calibration.counts, ""
    places = frames.time_s if recording.timed else np.arange(len(frames), dtype=float)
    series = Series(
        places,
        (frames.count if counts else frames.p_fish).astype(float),
        frames.count_low.astype(float),
        frames.count_high.astype(float),
        [(event["start_s"], event["end_s"]) for event in recording.events],
        recording.extent,
        recording.timed,
        counts,
    )
    if recording.info.traits.in_metres:
        ranges = np.hypot(*recording.fish.xy.T)
        strip = range_strip(places[recording.frame_of], ranges, series.extent, places[frames.read])
    return page.Exhibit(count_chart(series), strip, *(recording.picture() or (b"", "")))
