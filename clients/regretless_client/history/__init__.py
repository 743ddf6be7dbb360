"""The `import` and `export` commands."""
