"""From a request's context to a short vector, in bounded memory.

A number's name, or a string with its name, owns a column. When the columns run out, a newcomer
takes the least used one and inherits its score (the Space-Saving rule), so a flood of one-off
strings cannot push out anything that is common. Numbers are standardised as they come.

An absent number counts as its mean. So that the two can be told apart, the absence of a usual term
is a flag of its own, and so is the presence of an unusual number.
"""

from hashlib import blake2b

import numpy as np

from regretless.learners.interface import Context, Floats, Positions, State

MAX_COLUMNS = 1024
MAX_FLAGS = MAX_COLUMNS // 2
"""Of one context. With its own terms, they must fit in the columns."""
USUAL = 2 / 3
"""A term is usual if it is in more than this share of the contexts."""
PRESENT, ABSENT = "+", "-"
"""A flag's key is one of these, and then its term's."""
MAX_DEVIATIONS = 4.0
MAX_MAGNITUDE = 1e150
"""Its square is still finite."""
TRIMMED = 3
"""So many of a number's smallest values, and of its largest, stay out of its mean and variance."""

SCORE, COUNT, MEAN, VARIANCE, EXTREMES = range(5)
WIDTH = EXTREMES + 2 * TRIMMED

Terms = dict[str, float]


def terms(context: Context | None) -> Terms:
    """Each entry under a key of fixed size. A string is a constant that is there or not."""
    found = {}
    for name, value in (context or {}).items():
        if isinstance(value, str):
            found[_key(f"{len(name)}:{name}{value}")] = 1.0
        else:
            found[_key(f":{name}")] = max(-MAX_MAGNITUDE, min(MAX_MAGNITUDE, value))
    return found


def _key(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


class Vocabulary(State, frozen=True):
    columns: dict[str, int]
    statistics: Floats
    """WIDTH numbers for each column."""
    rounds: int

    @classmethod
    def empty(cls) -> "Vocabulary":
        return cls({}, np.zeros((0, WIDTH)), 0)

    def flagged(self, terms: Terms) -> Terms:
        """The terms, with flags for those whose absence or presence is news."""
        counts, variances = self.statistics[:, COUNT], self.statistics[:, VARIANCE]
        comes_and_goes = (counts > 2 * TRIMMED) & (counts < self.rounds)
        if not comes_and_goes.any():
            return terms
        keys, flags = list(self.columns), []
        may_have_flag = comes_and_goes & ((variances > 0) | (counts > USUAL / 2 * self.rounds))
        for column in np.flatnonzero(may_have_flag).tolist():
            key, is_usual = keys[column], counts.item(column) > USUAL * self.rounds
            if key in terms:
                flag, is_news = PRESENT + key, not is_usual and variances.item(column) > 0
            else:
                flag, is_news = ABSENT + key, is_usual
            # A flag that has been learned stays in use, even when it is no longer news.
            if (is_news or flag in self.columns) and not key.startswith((PRESENT, ABSENT)):
                flags.append(flag)
        return terms | dict.fromkeys(flags[:MAX_FLAGS], 1.0)

    def encode(self, terms: Terms) -> tuple[Positions, Floats]:
        """The known terms' columns and standardised values. An absent term counts as 0."""
        columns, values = self._known(terms)
        statistics = self.statistics[columns]
        deviation = np.sqrt(statistics[:, VARIANCE])
        limit = MAX_DEVIATIONS * deviation
        offsets = np.minimum(np.maximum(values - statistics[:, MEAN], -limit), limit)
        # A term that never varies tells only by being present, and a common one tells little.
        rarity = 1 - statistics[:, COUNT] / max(1, self.rounds)
        return columns, np.divide(offsets, deviation, out=rarity, where=deviation > 0)

    def admit(self, terms: Terms) -> tuple["Vocabulary", list[int]]:
        """Give every term a column. Also returns the columns that have a new owner."""
        unknown = [key for key in terms if key not in self.columns]
        if not unknown:
            return self, []
        used = len(self.columns)
        given = list(range(used, min(MAX_COLUMNS, used + len(unknown))))
        statistics = np.vstack([self.statistics, np.zeros((len(given), WIDTH))])
        owners = [*self.columns, *unknown[: len(given)]]
        if len(given) < len(unknown):
            scores = self.statistics[:, SCORE].copy()
            scores[self._known(terms)[0]] = np.inf
            given += scores.argsort(kind="stable")[: len(unknown) - len(given)].tolist()
        for key, column in zip(unknown, given, strict=True):
            owners[column] = key
        statistics[given, COUNT:] = 0.0
        columns = {key: column for column, key in enumerate(owners)}
        return Vocabulary(columns, statistics, self.rounds), given

    def after(self, terms: Terms) -> "Vocabulary":
        columns, values = self._known(terms)
        statistics = self.statistics.copy()
        statistics[columns] = _updated(statistics[columns], values)
        return Vocabulary(self.columns, statistics, self.rounds + 1)

    def _known(self, terms: Terms) -> tuple[Positions, Floats]:
        keys = [key for key in terms if key in self.columns]
        columns = np.array([self.columns[key] for key in keys], dtype=np.intp)
        return columns, np.array([terms[key] for key in keys], dtype=np.float64)


def _updated(rows: Floats, values: Floats) -> Floats:
    """Pool each value with its row's extremes. The middle one joins the mean and the variance."""
    rows[:, :MEAN] += 1
    passed = rows[:, COUNT] - 2 * TRIMMED
    pool = np.concatenate([rows[:, EXTREMES:], values[:, None]], axis=1)
    if passed.min(initial=1) <= 0:
        # The first values only fill the pool, each in place of a blank.
        filling = np.flatnonzero(passed <= 0)
        rows[filling, EXTREMES + rows[filling, COUNT].astype(np.intp) - 1] = values[filling]
        rows[passed > 0] = _count_middle(rows[passed > 0], pool[passed > 0], passed[passed > 0])
        return rows
    return _count_middle(rows, pool, passed)


def _count_middle(rows: Floats, pool: Floats, passed: Floats) -> Floats:
    pool.sort()
    rows[:, EXTREMES : EXTREMES + TRIMMED] = pool[:, :TRIMMED]
    rows[:, EXTREMES + TRIMMED :] = pool[:, -TRIMMED:]
    offsets = pool[:, TRIMMED] - rows[:, MEAN]
    steps = offsets / passed
    rows[:, MEAN] += steps
    rows[:, VARIANCE] += (offsets * (offsets - steps) - rows[:, VARIANCE]) / passed
    return rows
