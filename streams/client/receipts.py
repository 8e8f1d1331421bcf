"""What `forget` returns."""

from pydantic import BaseModel

from factmill.schemas import Receipt, UtcTime


class Turn(BaseModel):
    id: str
    conversation_id: str | None = None
    speaker: str | None = None


class Forgotten(Receipt):
    """The receipt of one input topic. The fields added here are the same on all the receipts of a call."""

    # When the text will have left every topic, while a worker runs. None if the topics' settings do not say.
    gone_by: UtcTime | None = None
    # Turns that were not named and repeat the forgotten words, such as an assistant's echo; or a block's document.
    still_held_in: list[Turn] = []
    # After a whole group: the groups below it, such as `acme/notes` for `acme`. They are memories of their own.
    groups_left: list[str] = []
