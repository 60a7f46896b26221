"""A results folder: its store, the corrected view of it, tables, report and exports."""
