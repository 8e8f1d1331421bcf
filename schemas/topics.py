"""The topics, by their names without a prefix."""

from enum import StrEnum

__all__ = ["Topic"]


class Topic(StrEnum):
    FRAGMENTS = "fragments"
    FACTS = "facts"
    DOCUMENTS = "documents"
    LINKS = "links"

    EXTRACTIONS = "extractions"
    FACT_DATES = "fact-dates"
    DOCUMENT_IR = "document-ir"
    RELATIONSHIPS = "relationships"
    CLAIMS = "claims"
    ENTITIES = "entities"
    RECEIPTS = "receipts"
    DEAD_LETTERS = "dead-letters"

    WORK_DOCUMENTS = "work.documents"
    WORK_FRAGMENTS = "work.fragments"
    WORK_FACTS = "work.facts"
    WORK_LINKS = "work.links"
    OUTCOMES = "outcomes"


# Each input topic, and the internal topic on which its records are keyed by group.
WORK = {
    Topic.FRAGMENTS: Topic.WORK_FRAGMENTS,
    Topic.FACTS: Topic.WORK_FACTS,
    Topic.DOCUMENTS: Topic.WORK_DOCUMENTS,
    Topic.LINKS: Topic.WORK_LINKS,
}
INPUTS = tuple(WORK)
# In the order that records flow through them.
INTERNAL = (Topic.WORK_DOCUMENTS, Topic.WORK_FRAGMENTS, Topic.WORK_FACTS, Topic.WORK_LINKS, Topic.OUTCOMES)
OUTPUTS = tuple(topic for topic in Topic if topic not in INPUTS + INTERNAL)
COMPACTED = (Topic.CLAIMS, Topic.ENTITIES, Topic.DOCUMENT_IR, Topic.DEAD_LETTERS)
