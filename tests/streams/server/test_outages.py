"""With Kafka away the reply is 503, and what was acknowledged is there when it is back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from factmill.streams import Settings
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.broker.embedded import free_port
from tests.support.api import running_api, until

pytestmark = pytest.mark.kafka


def test_kafka_goes_away_and_comes_back(tmp_path):
    with EmbeddedBroker(tmp_path / "kafka", free_port()) as broker:
        own = {"data_dir": tmp_path, "partitions": 1, "session_timeout": 4, "shutdown_grace": 1, "http_port": 0}
        with running_api(Settings(broker=broker.address, **own)) as api, ThreadPoolExecutor() as pool:
            group, release = api.group(), api.model.hold("Slowly")
            waited = {"body": {"content": "Slowly, Bob works at Orbel."}, "headers": {"Idempotency-Key": "k"}}
            group.post("/fragments", {"content": "Slowly, Ann lives in Graz."}, wait=False, status=202)
            waiting = pool.submit(group.post, "/fragments", **waited, status=503)
            until(lambda: any("Bob" in text for text in api.model.extracted))

            broker.stop()
            assert "may still take effect" in waiting.result(20)["message"]
            for wait in (True, False):
                error = group.post("/fragments", {"content": "Refused."}, wait=wait, status=503)
                assert (error["error_code"], error["message"]) == ("UNAVAILABLE", "Kafka cannot be reached.")
            assert group.send("POST", "/search").headers["Retry-After"] == "1"
            assert [api.http.get(api.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 503]

            broker.start()
            api.loop.call_soon_threadsafe(release.set)
            until(lambda: group.send("POST", "/fragments", **waited).is_success, 120)
            assert group.turns() == ["Slowly, Ann lives in Graz.", "Slowly, Bob works at Orbel."]
