"""Error metrics, calibration, MaxN and events."""
