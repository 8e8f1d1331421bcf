"""Works out what a contribution could be ended by, what it ends, and what it is the opposite of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from factmill.agents.claims import predication
from factmill.agents.claims.contributions import Contribution
from factmill.agents.claims.endings import Ending
from factmill.agents.claims.predication import Predication, Target
from factmill.agents.claims.words import words
from factmill.schemas import RelationType, digest


@dataclass(slots=True)
class Topics:
    # Its own topic and details, if something could end it.
    topic: str = ""
    details: tuple[str, ...] = ()
    # By topic.
    endings: dict[str, Ending] = field(default_factory=dict)
    # What it shares with its opposite, and its side.
    scale: tuple[str, ...] = ()
    polarity: int = 0


def of_relation(contribution: Contribution, kind: RelationType, subject_id: str) -> Topics:
    """Only owning and liking get a topic. Other relations are ended on their own timelines."""
    before, _, phrase = kind.sentence("\n", "\t").partition("\n")
    if before or contribution.observation.position.occasion:
        return Topics()
    said = predication.read(words(phrase.replace("\t", contribution.object)))
    if said is None or not (said.is_having_or_liking or _takes_back(contribution)):
        return Topics()
    return _topics(contribution, [subject_id], said)


def of_words(contribution: Contribution, entity_id: Callable[[str], str]) -> Topics:
    subject, found = _split(contribution)
    subject = [entity_id(term[1:]) if term[:1] == "@" else term for term in subject]
    if not subject or not found:
        return Topics()
    # "We sold the boat" ends "I own a boat".
    subject = subject[:1] if subject[1:] == ["and", "others"] else subject
    if len(subject) > 2 and subject[1] == "s" and (loss := predication.read_loss(subject[2:], found)):
        return _topics(contribution, subject[:1], loss)
    said = predication.read(found, words(contribution.subject), object_is_named=bool(contribution.object_name))
    return _topics(contribution, subject, said) if said else Topics()


def _split(contribution: Contribution) -> tuple[Sequence[str], list[str]]:
    """The terms of its subject, and the words that follow."""
    subject = [f"@{contribution.subject_name}"] if contribution.subject_name else contribution.subject_terms
    if contribution.predicate:
        return subject, words(f"{contribution.predicate} {contribution.object}")
    first = next(iter(contribution.references), None)
    if first is None or first.start or first.name != contribution.subject_name:
        return (), []
    found = words(contribution.text[first.end :])
    is_possessive = found[:1] == ["s"] or contribution.text[: first.end].lower() == "my"
    return ((), []) if is_possessive else (subject, found)


def _takes_back(contribution: Contribution) -> bool:
    return contribution.observation.is_ending or contribution.observation.position.negated


def _topics(contribution: Contribution, subject: Sequence[str], said: Predication) -> Topics:
    def topic(target: Target) -> str:
        return digest("topic", contribution.scope, subject, target.verb, target.noun)[:20]

    position, found = contribution.observation.position, Topics()
    shared, found.polarity = said.scale()
    found.scale = (*subject, *shared) if shared else ()
    if position.negated:
        found.polarity = -found.polarity if said.is_plain_liking else 0
    if said.stops or said.disposes:
        ends = not (position.negated or position.planned)
    elif _takes_back(contribution):
        # "Did not drink the tea" and "loved the film" tell of one occasion, and end no habit.
        ends = position.cancels or not said.is_past
    else:
        if position.planned or not said.is_past:
            target = said.target()
            found.topic, found.details = topic(target), target.details
        return found
    if ends and not position.hedged:
        found.endings = {topic(target): _ending(contribution, said, target) for target in said.ended_targets()}
    return found


def _ending(contribution: Contribution, said: Predication, target: Target) -> Ending:
    observation, position = contribution.observation, contribution.observation.position
    # An event's date is its start, and is when the other thing ended.
    is_event = (said.stops or said.disposes) and position.end is None
    changes = {"ended": True, "start": None, "end": position.start if is_event else position.end}
    position = position.model_copy(update=changes | {"details": target.details})
    return Ending(observation=observation.model_copy(update={"position": position}), disposes=said.disposes)
