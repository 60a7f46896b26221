"""Label files of any known format, read into one kind of label set."""
