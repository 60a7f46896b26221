"""The two papers' networks, methods and tables, with our default beside them."""
