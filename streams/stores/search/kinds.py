"""Broad kinds that people ask their memory for.

Neither the embedder nor the cross-encoder knows that a goldfish is a pet, or knitting a hobby. So a question for such a
kind is also searched as some examples of it. The question and the examples are matched by meaning, in any language.
"""

from typing import NamedTuple

import numpy as np

from factmill.streams.stores.contract import Vector, cosines


class BroadKind(NamedTuple):
    questions: tuple[str, ...]
    examples: tuple[str, ...] = ()
    # The claims with this label are of the kind too.
    label: str | None = None
    # A question is for the kind if its cosine with one of `questions` is at least this.
    least_cosine: float = 0.68


def _kind(questions: str, examples: str) -> BroadKind:
    return BroadKind(tuple(f"{one.strip()}?" for one in questions.split("?")[:-1]), tuple(examples.split(", ")))


# With a time, it asks for all of that time, whatever its words.
ANYTHING = BroadKind(("What did I do?", "What happened?"), least_cosine=0.88)
PLANS = BroadKind(("What are my plans?", "What do I have coming up?", "What is on my calendar?"), label="profile_plan")
_KINDS = (
    ANYTHING,
    PLANS,
    _kind(
        "What are my hobbies? What do I do for fun? What are my interests? How do I spend my free time?",
        "playing a musical instrument, playing the piano, singing and dancing, painting and drawing, pottery, "
        "knitting and sewing, woodworking, taking photographs, gardening, baking, board games and chess, video games, "
        "reading novels, hiking and camping, going climbing, going running, swimming, yoga",
    ),
    _kind(
        "What sports do I do? How do I exercise?",
        "going running, swimming, cycling, going climbing, hiking, yoga, lifting weights at the gym, playing football, "
        "playing tennis, playing basketball, skiing, surfing and rowing, martial arts",
    ),
    _kind(
        "Which pets do I have? What animals live in my home?",
        "dog, cat, goldfish, rabbit, hamster, guinea pig, pet parrot, horse, tortoise, snake or lizard, chickens",
    ),
    _kind(
        "Who is in my family? Who are my relatives?",
        "my mother, my father, my sister, my brother, my daughter, my son, my wife, my husband, my grandmother, "
        "my aunt or uncle, my cousin",
    ),
    _kind(
        "What health problems do I have? What is my medical history?",
        "allergic, asthma, diabetes, high blood pressure, migraine, arthritis, depression and anxiety, "
        "was diagnosed with a disease, had surgery, injured, takes pills",
    ),
    _kind(
        "What do I do for a living?",
        "works at a company, is a nurse or doctor, is a teacher, is an engineer, is a software developer, "
        "is a lawyer or accountant, is a designer, is a manager, is an electrician or carpenter, is a chef",
    ),
)
QUESTIONS = tuple(question for kind in _KINDS for question in kind.questions)


def kind_asked_for(question: Vector, known: list[Vector]) -> BroadKind | None:
    """`known` are the vectors of `QUESTIONS`."""
    cosine, nearest = max(zip(cosines(np.array(known), question), QUESTIONS, strict=True))
    return next((kind for kind in _KINDS if nearest in kind.questions and cosine >= kind.least_cosine), None)
