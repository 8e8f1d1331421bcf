from tests.contract.reading import reader  # noqa: F401
