"""Every built-in environment, by name."""

from collections.abc import Mapping

from regretless_client.sim.budgets import BUDGETS
from regretless_client.sim.environment import Environment
from regretless_client.sim.experiments import EXPERIMENTS
from regretless_client.sim.production import PRODUCTION
from regretless_client.sim.reactive import Corruption, RockPaperScissors
from regretless_client.sim.segments import SEGMENTS
from regretless_client.sim.structured import STRUCTURED
from regretless_client.sim.suite import OBLIVIOUS
from regretless_client.sim.tuning import TUNING

ENVIRONMENTS: Mapping[str, Environment] = {
    **OBLIVIOUS,
    **PRODUCTION,
    "corruption": Corruption(),
    "rps": RockPaperScissors(),
    **STRUCTURED,
    **BUDGETS,
    **TUNING,
    **EXPERIMENTS,
    **SEGMENTS,
}
