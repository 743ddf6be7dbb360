"""The pages for people: static files that call the HTTP API, with no build step."""
