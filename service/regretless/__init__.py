"""Regretless: an online decision service."""
