"""The problem that an export is restored to: checked against it, or created from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from regretless_client import Client, Problem
from regretless_client._replies import Json
from regretless_client.history.exported_log import ExportedLog

# The service's own limits.
_MOST_ARMS, _MOST_CONTEXTUAL_ARMS, _MOST_TESTED_ARMS = 10_000, 128, 20


class RestoreTarget:
    """The constructor only checks. `problem` is None if it is to be created."""

    def __init__(
        self, client: Client, log: ExportedLog, name: str, problem: Problem | None, add_arms: bool
    ) -> None:
        self._client, self._log, self.name, self.problem = client, log, name, problem
        self._source = log.settings
        self._arms: dict[str, Json] = self._source.get("arms", {})
        self.settings = problem.details if problem else self._source
        self._lacking = log.arms_in_order(list(self._arms))
        self._check_parameters()
        if problem:
            self._check_settings(problem)
            self._lacking = self._unknown_to(problem)
            if (new := [arm for arm in self._lacking if arm in self._arms]) and not add_arms:
                cause = (
                    f"problem {name!r} has no arm {new[0]!r}. Check the name, or pass --add-arms"
                )
                raise log.export.error(log.first_lines[new[0]], cause)

    @property
    def wait(self) -> float:
        """The seconds of the deadline that the records were made under, as far as that is known."""
        deadlines = (each.get("deadline") for each in (self._source, self.settings))
        return next((each["seconds"] for each in deadlines if isinstance(each, dict)), 0)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Inside, the problem knows every arm that the records name.

        Arms that had been removed are only paused until the end, where they can be, so that their
        rounds teach what they taught the first time.
        """
        gone = [arm for arm in self._lacking if arm not in self._arms]
        fit = len(gone) <= self._room()
        self._declare([arm for arm in self._lacking if arm in self._arms or fit])
        # Their features are lost, and made-up ones would teach the wrong thing about other arms.
        kept = gone if gone and fit and "features" not in self._blank_arm() else []
        try:
            if not kept:
                self._add_as_removed(gone)
            yield
        finally:
            if kept:
                self._client.patch_problem(self.name, remove_arms=kept)
        self._conclude()
        # Any earlier, and an import that is interrupted could not tell what it had stored.
        if not self.problem and (days := self._source.get("retention_days")):
            self._client.patch_problem(self.name, retention_days=days)

    def _conclude(self) -> None:
        """A new copy of an experiment that has ended must not serve the losers again."""
        winner = self._log.concluded
        is_served = winner in self._arms and not self._arms[winner].get("paused")
        if is_served and not self.problem:
            self._client.conclude(self.name, winner)

    def _check_parameters(self) -> None:
        logged, declared = self._log.parameters, self.settings.get("parameters") or {}
        if logged and not (self.problem or declared):
            cause = "it does not have the parameters' ranges. Declare the problem first"
            raise self._log.export.error(None, cause)
        if self.problem and (logged or declared) and logged.isdisjoint(declared):
            cause = f"its problem and {self.name!r} have no parameter in common"
            raise self._log.export.error(None, f"{cause}. Name a new problem with --problem")

    def _check_settings(self, problem: Problem) -> None:
        error, source = self._log.export.error, self._source
        # Without its settings, a graph can look like full feedback.
        alike = {} if self._log.logged_settings else {"graph": "full"}
        feedbacks = {alike.get(each, each) for each in (source["feedback"], problem.feedback)}
        differences = {
            "feedback": len(feedbacks) > 1,
            "metric": source.get("metric", "loss") != problem.metric,
            "choose": source.get("choose") != problem.details["choose"],
        }
        for setting, differs in differences.items():
            if differs:
                theirs, ours = source.get(setting, "the default"), problem.details[setting]
                cause = f"its problem's {setting} was {theirs}, but that of {self.name!r} is {ours}"
                raise error(None, f"{cause}. Name a new problem with --problem")
        if self._log.has_context and self._algorithm() != "contextual":
            raise error(None, f"it has contexts, but problem {self.name!r} is not `contextual`")
        if (bounds := problem.details["range"]) and not problem.details["clip"]:
            for outcome, line in self._log.extremes:
                if not bounds[0] <= outcome <= bounds[1]:
                    raise error(line, f"{outcome:g} is outside the problem's range {bounds}")

    def _unknown_to(self, problem: Problem) -> list[str]:
        named = self._log.first_lines
        lacking = [arm for arm in self._lacking if arm in named and arm not in problem.arms]
        # Only the report lists the arms that a problem has removed.
        reported = self._client.report(self.name)["arms"] if lacking else []
        removed = {each["arm"] for each in reported}
        return [arm for arm in lacking if arm not in removed]

    def _algorithm(self) -> str:
        algorithm = self.settings.get("algorithm", "auto")
        return str(algorithm["name"] if isinstance(algorithm, dict) else algorithm)

    def _room(self) -> int:
        most = _MOST_CONTEXTUAL_ARMS if self._algorithm() == "contextual" else _MOST_ARMS
        if self.settings.get("experiment"):
            most = _MOST_TESTED_ARMS
        return most - len(self.settings.get("arms", {}).keys() | self._arms.keys())

    def _blank_arm(self) -> Any:
        """The settings for an arm whose own are lost. It is never served."""
        features = next(iter(self.settings["arms"].values())).get("features")
        return {"paused": True} | ({"features": features} if features else {})

    def _declare(self, names: list[str]) -> None:
        arms: Any = {arm: self._arms.get(arm, self._blank_arm()) for arm in names}
        if self.problem:
            if arms:
                self._client.put_problem(self.name, arms)
            return
        settings = {key: each for key, each in self._source.items() if key != "retention_days"}
        settings["arms"] = arms or None
        self._client.put_problem(self.name, **settings)
        # A name that was removed and added again is two arms, and the records of both name it.
        if twice := [arm for arm in self._arms if arm in self._log.replaced]:
            patch = partial(self._client.patch_problem, self.name)
            # Without one of the arms, the others' caps might not add up.
            patch(arms={arm: {"max_share": None} for arm in arms})
            for arm in twice:
                patch(remove_arms=[arm])
                patch(add_arms={arm: arms[arm]})
            patch(arms=arms)

    def _add_as_removed(self, names: list[str]) -> None:
        size = max(1, self._room())
        for start in range(0, len(names), size):
            some = names[start : start + size]
            self._client.put_problem(self.name, dict.fromkeys(some, self._blank_arm()))
            self._client.patch_problem(self.name, remove_arms=some)
