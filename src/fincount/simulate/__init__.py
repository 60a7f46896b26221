"""Sonar recordings with known counts."""
