"""What a survey learns from its own labels: a lesson for each site, and names for its tracks."""
