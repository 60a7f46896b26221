"""Sonar recordings with known fish."""
