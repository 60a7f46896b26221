"""Types, errors and geometry that every layer shares. NumPy and msgspec only."""
