"""Experiments that end: their traffic, their verdict and their conclusion."""
