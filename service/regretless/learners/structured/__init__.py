"""Learners for decisions with more structure than one arm and one loss."""

from typing import Any

from regretless.learners.interface import Learner

STRUCTURED: tuple[type[Learner[Any, Any]], ...] = ()
