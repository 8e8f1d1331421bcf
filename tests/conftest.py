import os
import uuid

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from factmill.agents.backends.local.models import LocalModels
from factmill.agents.extraction import context
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner
from tests.support.brokers import any_broker
from tests.support.fake_model import FakeModel
from tests.support.travel import travel  # noqa: F401

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

# These start browsers, brokers or the command itself, try many random histories, or take several seconds.
SLOW = (
    "tests/agents/backends/builtin/test_relations.py",
    "tests/agents/claims/test_any_order.py",
    "tests/agents/claims/test_forgetting.py",
    "tests/agents/claims/test_matcher.py",
    "tests/agents/claims/test_pipeline.py",
    "tests/agents/claims/test_scale.py",
    "tests/agents/extraction/test_recorded.py",
    "tests/agents/llm/test_gateway.py",
    "tests/agents/llm/test_no_tuning.py",
    "tests/agents/llm/test_providers.py",
    "tests/agents/temporal/test_properties.py",
    "tests/conversations/",
    "tests/examples/",
    "tests/released/",
    "tests/streams/broker/",
    "tests/streams/cli/",
    "tests/streams/curation/",
    "tests/streams/messages/test_interchange.py",
    "tests/streams/report/test_page.py",
    "tests/test_",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)
    # The longest files go first and the quick ones last, so that no process is left alone with a long one.
    long = {item.path for item in items if any(map(item.get_closest_marker, ("kafka", "server", "slow")))}
    items.sort(key=lambda item: (item.path.name != "test_chaos.py", item.path not in long))


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FACTMILL_") or name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    configure_logging("warning", "json")


@pytest.fixture(scope="session")
def kafka():
    """The address of a real broker."""
    with any_broker() as address:
        yield address


@pytest.fixture(scope="session")
def local_models():
    models = LocalModels()
    yield models
    models.close()


@pytest.fixture
def kafka_settings(kafka, tmp_path):
    """A pipeline of the test's own on the shared broker."""
    return Settings(
        broker=kafka,
        prefix=f"t{uuid.uuid4().hex[:8]}.",
        data_dir=tmp_path / "data",
        partitions=2,
        session_timeout=4,
        shutdown_grace=1,
        http_port=0,
    )


@pytest.fixture
def no_context(monkeypatch):
    """Each fragment is read alone, so that a prompt holds no other's text."""
    monkeypatch.setattr(context, "DEPTH", 0)


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture(params=["direct", pytest.param("kafka", marks=pytest.mark.kafka)])
def runner(request, model):
    """Each of the two runners in turn, not yet entered, answered by `model`."""
    if request.param == "direct":
        return DirectRunner(Settings(model="openai:fake"), model)
    from factmill.streams.runners.kafka import KafkaRunner

    return KafkaRunner(request.getfixturevalue("kafka_settings").model_copy(update={"model": "openai:fake"}), model)
