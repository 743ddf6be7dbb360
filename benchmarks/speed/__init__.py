"""Times every feature through every interface, as ratios within one run."""
