"""Alembic migrations for the Regretless database."""
