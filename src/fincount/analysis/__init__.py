"""Pure functions over raw output: counts, intervals, MaxN, events, metrics and the audit."""
