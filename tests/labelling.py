"""Label a results folder as the review page does."""

from footage import fish_centre

from fincount.labels.acts import FrameLabel, Mark
from fincount.results.output import write_outputs
from fincount.results.view import SurveyView


class Person:
    def __init__(self, folder, teaches=False):
        """Unless they teach, labels change only the frames that they are on."""
        self.view = SurveyView(getattr(folder, "folder", folder), writable=True)
        if not teaches:
            self.view.set_adapting(False)

    def find(self, name):
        """The recording that has a file, and the file's place in it."""
        for recording in self.view.recordings():
            for number, file in enumerate(recording.info.files):
                if file.name == name:
                    return recording, number
        raise KeyError(name)

    def accept(self, name, frame, marks, queues=("maxn",), accepted=True, blind=False):
        """`marks` may be a number of fish."""
        recording, file = self.find(name)
        if isinstance(marks, int):
            marks = [Mark(*fish_centre(i)) for i in range(marks)]
        content = recording.info.files[file].content
        return self.view.record([FrameLabel(content, frame, marks, accepted, queues, blind)])

    def mark(self, name, first, last, present):
        recording, file = self.find(name)
        rows = recording.between(file, first, last)
        return self.view.record(recording.stretch(rows.start, rows.stop - 1, present))

    def judge(self, name, frame, xy, kind, taxon=""):
        """Give a verdict on the track of the fish that is nearest to a point."""
        recording, file = self.find(name)
        fish = recording.fish_at(recording.row(file, frame))
        track = fish.track[((fish.xy - xy) ** 2).sum(axis=1).argmin()]
        return self.view.record(recording.track_labels(track, kind, taxon))

    def close(self):
        write_outputs(self.view)
