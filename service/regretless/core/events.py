"""Reading a feedback's outcome, in whichever fields its kind of problem takes."""

from collections.abc import Mapping

from regretless.core.coherence import TIE
from regretless.core.decision import Choice, Event
from regretless.core.errors import Refusal, invalid, listed
from regretless.core.problem import Problem
from regretless.core.requests import FeedbackRequest
from regretless.core.spans import from_spans

_OUTCOME_FIELDS = frozenset(
    ("loss", "reward", "losses", "rewards", "winner", "tie", "predictions", "actual")
)
_PLURALS = {"loss": "losses", "reward": "rewards"}


def read_event(problem: Problem, request: FeedbackRequest, choice: Choice, now: int) -> Event:
    sent = {
        field for field in request.model_fields_set & _OUTCOME_FIELDS
        if getattr(request, field) is not None
    }  # fmt: skip
    metric = problem.settings.metric
    match problem.kind:
        case "bandit" | "switching":
            if sent != {metric}:
                raise _wrong_fields(problem, sent, f"a number in {metric}")
            arms, values = choice.arms, [getattr(request, metric)]
        case "duel":
            if sent not in ({"winner"}, {"tie"}):
                raise _wrong_fields(problem, sent, 'either winner or "tie": true')
            arms, values = choice.arms, _verdict(problem, choice, request.winner)
        case "blend":
            if sent != {"predictions", "actual"} or request.predictions is None:
                raise _wrong_fields(problem, sent, "predictions and actual")
            arms, values = _by_arm(problem, choice, request.predictions, "predictions")
        case _:
            field = _PLURALS[metric]
            if sent != {field}:
                raise _wrong_fields(problem, sent, f"{field}, an object from arm to number")
            arms, values = _by_arm(problem, choice, getattr(request, field), field)
    event_id = request.event_id if choice.combine else None
    return Event(now, arms, values, request.actual, event_id, False, request.metadata)


def _wrong_fields(problem: Problem, sent: set[str], wanted: str) -> Refusal:
    got = " and ".join(sorted(sent)) or "no outcome (null is not one)"
    return invalid("wrong_outcome", f"{problem.name!r} takes {wanted}, but this has {got}.")


def _verdict(problem: Problem, choice: Choice, winner: str | None) -> list[float]:
    names = problem.names_of(choice.arms)
    if winner is not None and winner not in names:
        raise invalid("unknown_arm", f"winner: {winner!r} was not in this duel of {listed(names)}.")
    if winner is None or names[0] == names[1]:
        return [TIE, TIE]
    return [float(name != winner) for name in names]


def _by_arm(
    problem: Problem, choice: Choice, by_name: Mapping[str, float | None], field: str
) -> tuple[list[int], list[float]]:
    ids = problem.ids_of(by_name, field)
    if problem.kind in ("slate", "graph"):
        # A name that was removed and added again means the arm that this decision knew.
        promised = {problem.arm_by_id[each].name: each for each in promised_arms(problem, choice)}
        ids = [promised.get(name, arm_id) for name, arm_id in zip(by_name, ids, strict=True)]
        reported = (name for name, value in by_name.items() if value is not None)
        _require_visible(
            problem, choice, [name for name in reported if name not in promised], field
        )
    pairs = sorted(
        (arm_id, value)
        for arm_id, value in zip(ids, by_name.values(), strict=True)
        if value is not None
    )
    if not pairs:
        raise invalid("wrong_outcome", f"{field}: give a number for at least one arm.")
    return [arm_id for arm_id, _ in pairs], [value for _, value in pairs]


def _require_visible(problem: Problem, choice: Choice, unpromised: list[str], field: str) -> None:
    if problem.kind == "graph":
        # A paused or removed neighbour teaches nothing, but the caller need not know that.
        neighbours = problem.arm_by_id[choice.arms[0]].reveals
        is_gone = choice.arms[0] not in problem.position_by_id
        unpromised = [
            name
            for name in unpromised
            if not is_gone
            and name not in neighbours
            and problem.id_by_name[name] in problem.position_by_id
        ]
    if unpromised:
        shown = listed(problem.names_of(promised_arms(problem, choice)))
        raise invalid(
            "arm_not_observed",
            f"{field}: this decision did not show {listed(unpromised)}. Report {shown}.",
        )


def promised_arms(problem: Problem, choice: Choice) -> list[int]:
    """The arms whose outcomes the decision was to show."""
    if problem.kind in ("full", "blend"):
        ids: list[int] = from_spans(choice.eligible).tolist()
    elif problem.kind == "graph" and (seen := choice.note().by_arm) is not None:
        ids = from_spans(choice.eligible)[seen > 0].tolist()
    else:
        ids = choice.arms
    return ids


def missing_arms(problem: Problem, choice: Choice, event: Event) -> list[str]:
    if event.arms is choice.arms:
        return []
    reported = set(event.arms)
    return problem.names_of(
        each
        for each in promised_arms(problem, choice)
        if each not in reported and each in problem.position_by_id
    )
