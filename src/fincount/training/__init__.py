"""Networks, recipes and the training loop. The only layer that uses torch."""
