"""What the service is measured against: an empty endpoint, and the fastest peer."""

import random
import uuid

from fastapi import FastAPI
from pydantic import BaseModel
from vowpalwabbit import Workspace

ARMS = 10

app = FastAPI()
_model = Workspace(f"--cb_explore {ARMS} --quiet")


class Question(BaseModel):
    problem: str


class Answer(BaseModel):
    decision_id: str
    arm: str
    probability: float


@app.post("/empty")
async def empty(question: Question) -> Answer:
    return Answer(decision_id=question.problem, arm="arm-0", probability=0.1)


@app.post("/vowpal-wabbit")
async def vowpal_wabbit(question: Question) -> Answer:
    """In memory: it stores nothing, and checks no key."""
    shares = _model.predict(f"| {question.problem}")
    (arm,) = random.choices(range(ARMS), shares)
    return Answer(decision_id=uuid.uuid4().hex, arm=f"arm-{arm}", probability=shares[arm])
