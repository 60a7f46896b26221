"""The static HTML report of a survey."""
