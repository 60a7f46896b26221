"""A model held against labelled frames."""
