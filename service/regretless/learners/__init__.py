"""The mathematics: one algorithm a file, on shared solvers and estimators."""
