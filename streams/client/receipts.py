"""What `add` and `forget` return."""

from collections.abc import Callable, Sequence
from typing import Self

from pydantic import BaseModel, Field

from factmill.schemas import Receipt, UtcTime


class Added(BaseModel):
    ids: list[str] = Field(description="Of the fragments, in order. Use one to edit or to forget its fragment")
    receipts: list[Receipt] = Field(description="In the same order. Empty if they were not waited for")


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


class ForgetResult(BaseModel):
    """The receipts of one call, summed up."""

    forgotten: int = Field(description="How many remembered texts matched")
    gone_by: UtcTime | None = Field(description="They are out of the memory now, and off the disks by then")
    still_held_in: list[Turn] = Field(
        description="Other texts that repeat the words. Forget them too, or tell the user"
    )
    groups_left: list[str] = Field(description="Memories below this one, which were not forgotten with it")

    @classmethod
    def of(cls, receipts: Sequence[Forgotten], may_name: Callable[[str], bool]) -> Self:
        first = receipts[0]
        return cls(
            forgotten=sum(receipt.retracted for receipt in receipts),
            gone_by=first.gone_by,
            still_held_in=first.still_held_in,
            groups_left=list(filter(may_name, first.groups_left)),
        )
