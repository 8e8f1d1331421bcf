import pytest

from tests.agents.claims.mill import Mill


@pytest.fixture
def mill():
    return Mill()
