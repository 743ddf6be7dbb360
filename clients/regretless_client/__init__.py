"""The Regretless SDK."""
