"""Metrics beside the objective, and limits on their means."""
