"""Tarling et al. 2022: counting by density, with ranking and uncertainty."""
