"""What each route's error codes mean, for the OpenAPI document. docs/api.md lists them too."""

from collections.abc import Collection
from typing import Any

from msgspec import to_builtins

from regretless.api.responses import PROBLEM_JSON, error_of
from regretless.core.errors import Refusal

MEANINGS: dict[int, dict[str, str]] = {
    401: {"unauthorized": "The key is missing, unknown or revoked."},
    403: {
        "forbidden": "The key has another role, or is limited to other problems.",
        "local_only": "A keyless server answers only direct local requests.",
    },
    404: {
        "unknown_problem": "No problem has that name.",
        "unknown_decision": "No decision has that id or unit, or retention has deleted it.",
    },
    408: {"upload_timeout": "The request did not arrive in time."},
    409: {
        "decision_conflict": "The id was already used for a different request.",
        "feedback_conflict": "The decision already has a different outcome.",
        "fixed_setting": "That setting cannot change once it is made.",
        "no_experiment": "The problem has no experiment.",
        "no_verdict": "The experiment has no verdict yet, so the winner must be named.",
        "too_many_voids": "Too many earlier periods are still being marked as void.",
        "no_eligible_arms": "Too few of the eligible arms are active.",
        "shares_infeasible": "The arms' min_share and max_share cannot all be met.",
    },
    413: {"body_too_large": "The body is over a limit. Send it in parts."},
    415: {"unsupported_media_type": "The body is not declared as JSON, or is compressed."},
    422: {
        "invalid_request": "A field or parameter is unknown, repeated, missing or malformed.",
        "invalid_json": "The body is not JSON.",
        "invalid_settings": "The settings contradict each other.",
        "unsuitable_algorithm": "The algorithm is unknown, or does not fit the problem.",
        "deadline_required": "A reward problem must say what no feedback means.",
        "shares_infeasible": "The arms' min_share and max_share cannot all be met.",
        "settings_too_large": "The arms and their settings are over the limit.",
        "too_many_arms": "The problem would have more arms than it may.",
        "too_many_segments": "The problem would have more segments than it may.",
        "unknown_arm": "The problem has no arm of that name.",
        "unknown_metric": "The problem has no metric of that name.",
        "unexpected_context": "The problem's algorithm takes no context.",
        "wrong_outcome": "The problem takes its outcomes in another field.",
        "out_of_range": "The outcome is outside the problem's range.",
        "arm_not_observed": "The decision did not show that arm's outcome.",
        "event_id_required": "Outcomes that are combined each need an event_id.",
        "too_many_events": "The decision has as many outcomes as it may.",
        "history_unsupported": "The problem cannot learn from that round without a select.",
    },
    503: {
        "unavailable": "The database is unreachable or busy. Nothing changed; try again.",
        "overloaded": "The server is busy. Nothing changed; try again.",
        "outcome_unknown": "The commit may have succeeded. Resend with the same ids.",
        "state_damaged": "Something stored is damaged. The detail gives the remedy.",
        "newer_release": "A newer release wrote the problem. Another replica may serve it.",
    },
}

# Groups of codes that several routes share.
OF_A_COMMAND = ("overloaded", "state_damaged", "newer_release")
OF_A_WRITE = (*OF_A_COMMAND, "outcome_unknown")


def error_responses(codes: Collection[str]) -> dict[str, Any]:
    """OpenAPI's responses for these codes: one for each status, and one for any other error."""
    responses = {}
    for status, meanings in MEANINGS.items():
        if found := [code for code in meanings if code in codes]:
            example = error_of(Refusal(status, found[0], meanings[found[0]]))
            lines = [f"- `{code}`: {meanings[code]}" for code in found]
            responses[str(status)] = _response("\n".join(lines), example=to_builtins(example))
    return responses | {each: _response("Another error; see `code`") for each in ("4XX", "5XX")}


def _response(description: str, **extras: Any) -> dict[str, Any]:
    schema = {"$ref": "#/components/schemas/ErrorReply"}
    return {"description": description, "content": {PROBLEM_JSON: {"schema": schema, **extras}}}
