"""Other tools' files and our label CSV: one module a format, listed in `registry`."""
