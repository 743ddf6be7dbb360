"""The Regretless SDK.

client = Client()
decision = client.select("router")
client.feedback(decision, loss=0.2)
"""

from regretless_client._async import AsyncClient
from regretless_client._bodies import new_id
from regretless_client._errors import (
    AccessError,
    BatchError,
    ConflictError,
    InvalidRequestError,
    NotFoundError,
    RegretlessError,
    ServiceError,
    UnavailableError,
)
from regretless_client._fields import (
    ArmSettings,
    Deadline,
    Experiment,
    FeedbackRequest,
    MetricSettings,
    Outcome,
    Parameter,
    ProblemSettings,
    RoundRequest,
    SelectRequest,
    Void,
)
from regretless_client._replies import Choice, Decision, Problem, Receipt, Segment
from regretless_client._sync import Client

__all__ = [
    "AccessError",
    "ArmSettings",
    "AsyncClient",
    "BatchError",
    "Choice",
    "Client",
    "ConflictError",
    "Deadline",
    "Decision",
    "Experiment",
    "FeedbackRequest",
    "InvalidRequestError",
    "MetricSettings",
    "NotFoundError",
    "Outcome",
    "Parameter",
    "Problem",
    "ProblemSettings",
    "Receipt",
    "RegretlessError",
    "RoundRequest",
    "Segment",
    "SelectRequest",
    "ServiceError",
    "UnavailableError",
    "Void",
    "new_id",
]
