"""The papers' experiments, run on any data, with our default beside them."""
