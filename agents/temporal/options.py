from typing import Literal

from pydantic import BaseModel, Field


class DateOptions(BaseModel):
    date_order: Literal["DMY", "MDY"] | None = Field(
        None, description="How to read `03/04/2021`; unset, such a date is left null"
    )
