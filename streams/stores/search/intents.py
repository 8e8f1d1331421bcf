"""Questions that the books answer by themselves, from dates and states. The embedder tells them in any language."""

from enum import Enum

import numpy as np

from factmill.streams.stores.contract import Vector, cosines


class Intent(Enum):
    """Each has some ways to ask for it, and the least cosine with one of those."""

    # With a time, it asks for all of that time, whatever its words.
    ANYTHING = ("What did I do?", "What happened?"), 0.88
    PLANS = ("What are my plans?", "What do I have coming up?", "What is on my calendar?"), 0.68

    def __init__(self, questions: tuple[str, ...], least_cosine: float) -> None:
        self.questions, self.least_cosine = questions, least_cosine


QUESTIONS = tuple(question for intent in Intent for question in intent.questions)


def intent_of(question: Vector, known: list[Vector]) -> Intent | None:
    """`known` are the vectors of `QUESTIONS`."""
    cosine, nearest = max(zip(cosines(np.array(known), question), QUESTIONS, strict=True))
    return next((one for one in Intent if nearest in one.questions and cosine >= one.least_cosine), None)
