"""What people call their columns."""

import re
from functools import lru_cache

from regretless_client.tables._reading import Metric


def _listed(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


# Each role has ranks of names. A column of an earlier rank wins, and two of one rank are rivals.
ARMS = (
    _listed("arm"),
    _listed(
        "variant, variation, treatment, group, test, bucket, version, condition, cohort, action, "
        "choice, option, assignment, ab, variante, gruppe, groupe, grupo"
    ),
    _listed(
        "ad, advert, creative, banner, headline, subject, subject line, item, model, page, "
        "landing page, design, layout, offer, template, provider, algorithm, strategy, policy, "
        "keyword, search term"
    ),
    _listed("ad set, adset, ad group, adgroup"),
    _listed("campaign"),
)
TRIALS = (
    _listed(
        "impression, impr, shown, trial, observation, exposure, pull, sample size, sample, n, "
        "count, total, visitor, user, participant, delivered, recipient, impressionen, besucher"
    ),
    _listed("sent, send, session, visit, view, pageview, page view, request, attempt, play"),
    _listed("reach"),
)
PROBABILITIES = (
    _listed("propensity, propensity score, pscore, action prob, action probability"),
    _listed("probability, prob"),
)
TIMES = (
    _listed("occurred at, time, timestamp, datetime, date time, ts, event time, created at"),
    _listed("date, day, ds, reporting start, start date, week, month, period"),
)
ACTUALS = (
    _listed(
        "actual, observed, truth, ground truth, true, y true, real, realized, "
        "realised, measured, y, y test, target"
    ),
)
COUNTS = (_listed("count, n, freq, frequency"),)
ELIGIBLE = (_listed("eligible, eligible arm, available arm, candidate"),)

OUTCOMES = _listed("loss, reward, outcome")
EVENTS = _listed(
    "click, clicked, conversion, convert, converted, conv, converter, success, purchase, "
    "purchased, bought, buy, order, ordered, signup, sign up, signed up, subscribed, subscription, "
    "open, opened, install, installed, lead, booked, booking, enrolled, enrollment, retained, "
    "retention, responded, win, won, correct, accepted, result, klick"
)
BAD_EVENTS = _listed("error, failure, failed, bounce, bounced, churn, churned, unsubscribed")
GAINS = _listed("revenue, profit, sale, order value, conversion value, earning, accuracy, rating")
COSTS = _listed("cost, latency")
RATES = _listed(
    "ctr, cvr, cr, conversion rate, conv rate, click rate, click through rate, open rate, "
    "success rate, win rate, mean reward"
)
# What describes a row, and so is neither its arm nor its outcome.
TRAITS = _listed(
    "country, region, city, state, device, browser, os, platform, gender, sex, age, language, "
    "channel, source, category, segment, status, store, hour, position, location, type"
)
LABELS = _listed(
    "note, comment, remark, description, question, prompt, query, task, instance, dataset, day, "
    "weekday, week, month, quarter, year, period, round, time"
)
SUBJECTS = _listed("user, visitor, customer, session, uid, userid, client, member, player")

FORECAST_WORDS = frozenset(_listed("forecast, fcst, prediction, predicted, pred, yhat"))
METHOD_WORDS = frozenset(
    _listed(
        "naive, snaive, seasonal, arima, sarima, sarimax, ets, holt, prophet, theta, lstm, "
        "xgboost, xgb, lightgbm, lgbm, forest, rf, regression, regressor, ensemble, baseline, "
        "average, ma, catboost, gbm, ridge, lasso, elasticnet, ols, svr, knn, mlp"
    )
)
# Beside forecasts, these are worked out from them.
DERIVED_WORDS = frozenset(
    _listed(
        "error, err, residual, resid, diff, difference, deviation, ape, mape, mae, rmse, lower, "
        "upper, lo, hi, ci, bound, std"
    )
)

_FILLERS = frozenset(
    _listed(
        "id, name, label, key, test, ab, experiment, exp, assigned, chosen, selected, is, has, "
        "did, was, made, flag, total, num, number, of, n, count, all, link, unique, usd, eur, gbp, "
        "ms, sec, seconds, pct, percent, utc, website, outbound, app, email"
    )
)
_QUALIFIERS = frozenset(
    _listed(
        "previous, previously, prev, prior, past, pre, before, last, per, to, since, until, not, "
        "no, non, time, day, cost, value, rate, size, type"
    )
)
_IDENTIFIER = re.compile(r"|#|unnamed: \d+|(.*[ _.-])?(id|uuid|index|idx)|user_?id|uid", re.I)


def words(name: str) -> list[str]:
    """In lower case and the singular, without numbers and what is in brackets."""
    spaced = re.sub(r"\(.*?\)|\[.*?\]|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [_singular(word) for word in re.findall(r"[^\W\d_]+", spaced)]


def _singular(word: str) -> str:
    if word.endswith("sses"):
        return word[:-2]
    return word if len(word) < 3 or word.endswith(("ss", "us", "ets")) else word.removesuffix("s")


@lru_cache(1024)
def _spellings(name: str) -> frozenset[str]:
    whole = words(name)
    return frozenset(map(" ".join, [whole, [word for word in whole if word not in _FILLERS]]))


def is_among(name: str, *lists: tuple[str, ...]) -> bool:
    """`Total Clicks (all)` is among the names that hold `click`, but `cost_per_click` is not."""
    return not all(_spellings(name).isdisjoint(names) for names in lists)


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name)))


def is_outcome(name: str) -> bool:
    return is_among(name, OUTCOMES, EVENTS, BAD_EVENTS, GAINS, COSTS, RATES)


def event_in(name: str) -> str | None:
    """The outcome in a name such as `clicked_offer`, unless another word qualifies it."""
    found = words(name)
    if not _QUALIFIERS.isdisjoint(found):
        return None
    return next((word for word in found if word in EVENTS or word in BAD_EVENTS), None)


def metric_of(name: str) -> Metric | None:
    """What an outcome's name says about its direction, if anything."""
    if is_among(name, ("loss",), BAD_EVENTS, COSTS):
        return "loss"
    if is_among(name, ("outcome", "result")):
        return None
    if is_outcome(name):
        return "reward"
    # `clicked_offer` is about a click, but `click_delay` and `invalid_clicks` are not.
    event = event_in(name)
    return metric_of(event) if event and event.endswith("ed") and event == words(name)[0] else None
