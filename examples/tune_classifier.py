"""Tune an online classifier's learning rate and regularisation on live traffic.

Start the service, install scikit-learn, then run `python examples/tune_classifier.py`. Each new
writer gets a classifier of their own, which learns from their first handwritten digits in one pass
and then reads the rest. The service chooses its settings, and hears only how many it got wrong.
"""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

from regretless_client import Client, new_id

PROBLEM = f"classifier-{new_id()}"
WRITERS = 120
TODAY = {"eta0": 0.01, "alpha": 0.0001}
PARAMETERS: dict[str, Any] = {
    "eta0": {"low": 1e-5, "high": 10, "log": True, "start": TODAY["eta0"]},
    "alpha": {"low": 1e-7, "high": 1, "log": True, "start": TODAY["alpha"]},
}
IMAGES, DIGITS = load_digits(return_X_y=True)


def error_rate(settings: dict[str, Any], writer: int) -> float:
    """A writer is played by a sample of the data."""
    first, rest = np.split(np.random.default_rng(writer).permutation(len(DIGITS))[:400], 2)
    model = SGDClassifier("log_loss", learning_rate="constant", random_state=0, **settings)
    model.partial_fit(IMAGES[first] / 16, DIGITS[first], classes=range(10))
    return float(np.mean(model.predict(IMAGES[rest] / 16) != DIGITS[rest]))


def main() -> dict[str, float]:
    errors = []
    with Client() as client:
        client.put_problem(PROBLEM, parameters=PARAMETERS, seed=1)
        for writer in range(WRITERS):
            decision = client.select(PROBLEM, decision_id=f"writer-{writer}", fallback=TODAY)
            errors.append(error_rate(decision.value, writer))
            client.feedback(decision, loss=errors[-1])
        recommended = dict(client.get_problem(PROBLEM).recommended or TODAY)

    unseen = range(WRITERS, WRITERS + 20)
    error_rates = {
        "before": float(np.mean([error_rate(TODAY, writer) for writer in unseen])),
        "while tuning": float(np.mean(errors)),
        "recommended": float(np.mean([error_rate(recommended, writer) for writer in unseen])),
    }
    for name, rate in error_rates.items():
        print(f"{name:>12}: {rate:.1%} wrong")
    print(recommended)
    return error_rates


if __name__ == "__main__":
    main()
