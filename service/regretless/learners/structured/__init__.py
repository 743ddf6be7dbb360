"""Learners for decisions with more structure than one arm and one loss."""

from typing import Any

from regretless.learners.interface import Learner
from regretless.learners.structured.blend import Blend
from regretless.learners.structured.contextual import Contextual
from regretless.learners.structured.duel import Duel
from regretless.learners.structured.graph import Graph
from regretless.learners.structured.linear import Linear
from regretless.learners.structured.slate import Slate
from regretless.learners.structured.switching import Switching

STRUCTURED: tuple[type[Learner[Any, Any]], ...] = (
    Slate,
    Duel,
    Graph,
    Linear,
    Switching,
    Contextual,
    Blend,
)
