"""Learners that choose a point within ranges.

`gradient.py` stands alone. The rest make up `auto.py`, which hears one noisy outcome a trial:

- `box.py` is where points may lie.
- `sites.py` sums up the trials in a bounded table.
- `kernel.py` and `surface.py` fit a Gaussian process to that table.
- `search.py` turns the fit into candidates and their probabilities.
- `model.py` joins these, for a world that holds still but for its `level.py`.
- `watch.py` notices a change, and `recovery.py` keeps the model from before it in case it ends.

The constants were tuned together, on the simulator's worlds and on random functions like those in
`benchmarks/parameters_shapes.py`.
"""
