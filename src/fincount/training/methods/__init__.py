"""How each family of recipes draws a batch and scores it."""
