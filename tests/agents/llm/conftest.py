from tests.support.served import short_pauses  # noqa: F401
