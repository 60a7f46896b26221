"""Augmentation. It works on uint8 pixels with OpenCV, and keeps the labels right."""
