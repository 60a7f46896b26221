"""One reader for each label format. Each gives rows in the layout of the label CSV."""
