"""Choose the learning rate of an online classifier while it is in use.

Start the service, install scikit-learn, then run `python examples/learning_rate.py`. A model
trains at each rate on handwritten digits. The service picks the one that answers, and then hears
how all of them would have done.
"""

from collections import Counter

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

from regretless_client import Client, new_id

PROBLEM = f"learning-rate-{new_id()}"
RATES = [0.0001, 0.001, 0.01, 0.1, 1, 10]


def main() -> dict[str, float]:
    images, digits = load_digits(return_X_y=True)
    images = images / 16
    first, *batches = np.array_split(np.random.default_rng(0).permutation(len(digits)), 80)
    models = {
        f"{rate:g}": SGDClassifier("log_loss", learning_rate="constant", eta0=rate, random_state=0)
        for rate in RATES
    }
    for model in models.values():
        model.partial_fit(images[first], digits[first], classes=range(10))

    total: Counter[str] = Counter()
    with Client() as client:
        client.put_problem(PROBLEM, list(models), feedback="full", seed=1)
        for number, batch in enumerate(batches):
            decision = client.select(PROBLEM, decision_id=f"batch-{number}")
            errors = {}
            for name, model in models.items():
                errors[name] = np.mean(model.predict(images[batch]) != digits[batch])
                model.partial_fit(images[batch], digits[batch])
            client.feedback(decision, losses=errors)
            total.update(errors, chosen=errors[decision.arm])

    error_rates = {name: errors / len(batches) for name, errors in total.items()}
    for name, rate in error_rates.items():
        print(f"{name:>7}: {rate:.1%} wrong")
    return error_rates


if __name__ == "__main__":
    main()
