"""The model file, and the path from a frame to a prediction."""
