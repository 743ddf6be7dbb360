"""The example bodies that the API explorer fills in, by the name of the body's model.

Run from the top of the page to the bottom, they declare one problem, use it and delete it. Each
names only what it changes, because a null for any other setting would restore its default.
"""

from typing import Any

PROBLEM = "explorer-example"

BODIES: dict[str, Any] = {
    "Declaration": {"arms": {"small": {}, "large": {}}, "experiment": {"control": "small"}},
    "Amendment": {"arms": {"large": {"max_share": 0.8}}},
    "SelectRequest": {"problem": PROBLEM, "decision_id": "request-1"},
    "FeedbackRequest": {"problem": PROBLEM, "decision_id": "request-1", "loss": 0.2},
    "SelectBatch": {
        "requests": [
            {"problem": PROBLEM, "decision_id": "request-2"},
            {"problem": PROBLEM, "unit": "user-7", "segment": "de"},
        ]
    },
    "FeedbackBatch": {
        "requests": [
            {"problem": PROBLEM, "decision_id": "request-2", "loss": 0.5},
            {"problem": PROBLEM, "unit": "user-7", "loss": 0.1},
        ]
    },
    "RestoreBatch": {
        "requests": [
            {
                "problem": PROBLEM,
                "decision_id": "exported-1",
                "time": "2025-01-31T12:00:00Z",
                "arm": "small",
                "probability": 0.5,
                "status": "applied",
                "loss": 0.3,
            }
        ]
    },
    "FlagRequest": {"context": {"targetingKey": "user-8"}},
    "RelearnRequest": {"void": {"from": "2025-01-31T12:00:00Z", "to": "2025-01-31T13:00:00Z"}},
    "ConcludeRequest": {"winner": "large"},
    "ResetRequest": {"segment": "de"},
}
