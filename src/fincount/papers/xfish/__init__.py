"""Konovalov et al. 2019: fish or no fish, from the labels of whole clips."""
