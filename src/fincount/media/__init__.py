"""Video, stills and sonar as timed frames with temporal context."""
