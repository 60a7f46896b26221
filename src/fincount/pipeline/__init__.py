"""From input paths to a results folder, and from there to other tools."""
