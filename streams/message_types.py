"""Which message each public topic carries."""

from factmill.schemas import (
    Claim,
    DeadLetter,
    Entity,
    Extraction,
    FactAnswer,
    FactRequest,
    Fragment,
    Message,
    Receipt,
    Request,
    Topic,
)

# Each input topic also takes a Retraction.
INPUT_TYPES: dict[Topic, type[Request]] = {
    Topic.FRAGMENTS: Fragment,
    Topic.FACTS: FactRequest,
}

OUTPUT_TYPES: dict[Topic, type[Message]] = {
    Topic.EXTRACTIONS: Extraction,
    Topic.FACT_DATES: FactAnswer,
    Topic.CLAIMS: Claim,
    Topic.ENTITIES: Entity,
    Topic.RECEIPTS: Receipt,
    Topic.DEAD_LETTERS: DeadLetter,
}
