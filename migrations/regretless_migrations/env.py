"""Run by Alembic, inside the locked transaction that `regretless.store.migrate` opened."""

from alembic import context

context.configure(**context.config.attributes, render_as_batch=True)
context.run_migrations()
