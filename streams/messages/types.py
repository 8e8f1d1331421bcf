"""Which message each public topic carries."""

from factmill.schemas import (
    Claim,
    DeadLetter,
    DocumentIR,
    DocumentRequest,
    Entity,
    Extraction,
    FactAnswer,
    FactRequest,
    Fragment,
    LinkRequest,
    Message,
    Receipt,
    Rejection,
    Relationships,
    Request,
    Topic,
)

# Each input topic also takes a Retraction.
INPUT_TYPES: dict[Topic, type[Request]] = {
    Topic.FRAGMENTS: Fragment,
    Topic.FACTS: FactRequest,
    Topic.DOCUMENTS: DocumentRequest,
    Topic.LINKS: LinkRequest,
}

OUTPUT_TYPES: dict[Topic, type[Message]] = {
    Topic.EXTRACTIONS: Extraction,
    Topic.FACT_DATES: FactAnswer,
    Topic.DOCUMENT_IR: DocumentIR,
    Topic.RELATIONSHIPS: Relationships,
    Topic.CLAIMS: Claim,
    Topic.ENTITIES: Entity,
    Topic.REJECTIONS: Rejection,
    Topic.RECEIPTS: Receipt,
    Topic.DEAD_LETTERS: DeadLetter,
}

OUTPUT_TOPICS = {kind: topic for topic, kind in OUTPUT_TYPES.items()}
