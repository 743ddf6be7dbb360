"""Every learner, by its name and the kind of feedback that it takes."""

from typing import Any

from regretless.learners.auto_bandit import AutoBandit
from regretless.learners.auto_full import AutoFull
from regretless.learners.cbms import Cbms
from regretless.learners.exp3 import Exp3
from regretless.learners.ftl import Ftl
from regretless.learners.hedge import Hedge
from regretless.learners.interface import Kind, Learner
from regretless.learners.ogd import Ogd
from regretless.learners.structured import STRUCTURED
from regretless.learners.tsallis_inf import TsallisInf
from regretless.learners.ucb1 import Ucb1

PLAIN: tuple[type[Learner[Any, Any]], ...] = (
    AutoBandit,
    Ucb1,
    Exp3,
    TsallisInf,
    AutoFull,
    Ftl,
    Hedge,
    Cbms,
    Ogd,
)

LEARNERS: dict[tuple[str, Kind], type[Learner[Any, Any]]] = {
    (learner.name, learner.kind): learner for learner in (*PLAIN, *STRUCTURED)
}
