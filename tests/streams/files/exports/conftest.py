import pytest

from factmill.schemas import Fragment


@pytest.fixture
def turns(read):
    """A file's fragments, each of which must be valid and have no unknown field."""

    def turns(*args, **options):
        found = [Fragment.model_validate(record) for record in read(*args, **options)]
        assert not [warning for fragment in found for warning in fragment.unknown_field_warnings()]
        assert len({(fragment.conversation_id, fragment.id) for fragment in found}) == len(found)
        return found

    return turns


@pytest.fixture
def said(turns):
    return lambda *args, **options: [(turn.speaker, turn.content) for turn in turns(*args, **options)]
