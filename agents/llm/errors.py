"""Failed calls, named for what the caller should do next."""

from factmill.schemas import FactmillError


class LLMError(FactmillError):
    """A call failed. Unless a subclass says otherwise, it is worth trying again."""


class Misconfigured(LLMError):
    """No call will succeed until an operator acts."""
