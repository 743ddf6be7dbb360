"""HTTP: routes, errors, keys and limits."""
