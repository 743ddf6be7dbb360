"""Learners that choose a point within ranges.

`gradient.py` stands alone. The rest make up `auto.py`, which hears one noisy outcome a trial:

- `box.py` is where points may lie.
- `sites.py` sums up every trial so far in a bounded table.
- `kernel.py` and `surface.py` fit a Gaussian process to that table.
- `search.py` turns the fit into candidates and their probabilities.
- `model.py` joins these, for a world that holds still but for its `level.py`.
- `recovery.py` starts a new model when the world may have changed, and judges whether it did.
  Its parts are `alarms.py` and `contest.py`.

The constants were tuned together, on the simulator's worlds and on random functions of the shapes
in `benchmarks/parameters/shapes.py`.
"""
