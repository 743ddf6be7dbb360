"""The structured learners' regret. Run `python -m benchmarks.structured`."""
