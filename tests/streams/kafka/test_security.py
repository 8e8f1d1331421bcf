"""TLS, SASL and the documented ACLs, on a broker that refuses everything else."""

import base64
import json
import sys
import time
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest
import trustme
from aiohttp import BasicAuth, web
from aiohttp.test_utils import TestServer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from pydantic import SecretStr

from factmill.schemas import SetupError
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.broker.embedded import free_port
from factmill.streams.client import Client
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.heartbeat import recent_heartbeats
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.outputs import eventually
from tests.support.processes import factmill, json_lines

pytestmark = pytest.mark.kafka

OAUTH_MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
# As the guide to clusters lists them.
GRANTS = {
    ResourceType.TOPIC: ("CREATE", "READ", "WRITE", "DELETE", "ALTER", "DESCRIBE_CONFIGS"),
    ResourceType.GROUP: ("READ",),
    ResourceType.TRANSACTIONAL_ID: ("WRITE",),
}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Settings for the user `worker`, who has the documented rights under `memory.` and no others."""
    folder, authority, port = tmp_path_factory.mktemp("tls"), trustme.CA(key_type=trustme.KeyType.RSA), free_port()
    issued = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "broker.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(folder / "ca.pem")
    scram = [f"--add-scram=SCRAM-SHA-{bits}=[name=worker,password=s3cret]" for bits in (256, 512)]
    broker = EmbeddedBroker(format_arguments=scram)
    jaas = "listener.name.safe.{}.sasl.jaas.config".format
    broker.properties |= {
        "listeners": f"PLAINTEXT://{broker.address},CONTROLLER://127.0.0.1:{broker.controller_port},SAFE://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SAFE:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "broker.pem"),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        jaas("oauthbearer"): f'{OAUTH_MODULE} required unsecuredLoginStringClaim_sub="broker";',
        jaas("plain"): 'org.apache.kafka.common.security.plain.PlainLoginModule required user_worker="s3cret";',
        jaas("scram-sha-256"): "org.apache.kafka.common.security.scram.ScramLoginModule required;",
        jaas("scram-sha-512"): "org.apache.kafka.common.security.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with broker:
        admin = AdminClient({"bootstrap.servers": broker.address})
        prefixed, allow = ResourcePatternType.PREFIXED, AclPermissionType.ALLOW
        bindings = [
            AclBinding(kind, prefix, prefixed, "User:worker", "*", AclOperation[operation], allow)
            for kind, operations in GRANTS.items()
            for operation in operations
            for prefix in ("memory.", "nodelete.")
            if (prefix, operation) != ("nodelete.", "DELETE")
        ]
        for granted in admin.create_acls(bindings).values():
            granted.result(30)
        del admin
        yield Settings(
            broker=f"127.0.0.1:{port}",
            security_protocol="SASL_SSL",
            ssl_ca_file=folder / "ca.pem",
            sasl_username="worker",
            sasl_password=SecretStr("s3cret"),
            data_dir=folder / "data",
            model="openai:fake",
            partitions=1,
            http_port=0,
        )


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
async def test_every_connection_signs_in_and_the_documented_rights_are_enough(secured, model, mechanism):
    settings = secured.model_copy(update={"sasl_mechanism": mechanism, "prefix": f"memory.{mechanism}."})
    runner = KafkaRunner(settings, model)
    async with runner, Client(settings) as client:
        assert len((await client.extract("Ines works at Orbel.")).claims_created) == 1
    # The second start reads the state topics.
    async with runner:
        await eventually(lambda: runner.worker.monitor.not_ready is None)
        await eventually(lambda: recent_heartbeats(runner.cluster))
        replayed = await factmill(settings, "replay", "fragments", "--json")
        assert json_lines(replayed) == [{"records": 1, "done": True}]
        assert json.loads((await factmill(settings, "status", "--json")).stdout)["workers"]
        assert len(json_lines(await factmill(settings, "tail", "extractions", "--no-follow"))) == 2
        [owner] = [o for p, o in runner.worker.monitor.supervisor.owners.items() if p.topic.endswith("outcomes")]
        await owner.purge()
        assert owner._purged > 0


async def test_a_wrong_password_or_an_unknown_certificate_is_refused_without_showing_the_secret(secured):
    async with Cluster.connect(secured.model_copy(update={"sasl_mechanism": "SCRAM-SHA-256"})) as cluster:
        assert (await cluster.admin.describe_cluster())["brokers"]
    for change in ({"sasl_password": SecretStr("wr0ng")}, {"ssl_ca_file": None}, {"security_protocol": "PLAINTEXT"}):
        with pytest.raises(SetupError, match="TLS and SASL settings") as refused:
            async with Cluster.connect(secured.model_copy(update=change)):
                pass
        assert "wr0ng" not in str(refused.value)


async def test_a_missing_right_stops_the_worker_with_its_name(secured):
    done = await factmill(secured.model_copy(update={"prefix": "other.", "model": "builtin"}), "worker", expect=2)

    assert "TopicAuthorizationFailed" in done.stderr


async def test_forget_and_status_name_a_missing_delete_right(secured, model):
    settings = secured.model_copy(update={"prefix": "nodelete.", "compaction_lag": 4})
    async with KafkaRunner(settings, model) as runner:
        await runner.send("fragments", {"group_id": "g", "content": "Ines works at Orbel."})
        await runner.drain()
        done = await factmill(settings, "forget", "--group", "g", "--all", expect=2)

        async def warning():
            return next((beat.warning for beat in await recent_heartbeats(runner.cluster)), None)

        assert "DELETE ACL" in await eventually(warning)
    assert "Forgotten: 1 record" in done.stdout
    assert "DELETE ACL" in " ".join(done.stderr.split())


def unsigned_token():
    """The kind that Kafka's default validator takes."""
    parts = ({"alg": "none"}, {"sub": "worker", "iat": time.time() - 5, "exp": time.time() + 600})
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


async def test_oauth_signs_in_with_one_token_for_all_connections_and_names_a_refusal(secured, model):
    asked, secret = [], "s3+cr%41et"

    async def grant(request):
        asked.append(dict(await request.post()))
        if unquote_plus(BasicAuth.decode(request.headers["Authorization"]).password) != secret:
            return web.json_response({"error": "invalid_client"}, status=401)
        return web.json_response({"access_token": unsigned_token(), "expires_in": 600})

    app = web.Application()
    app.router.add_post("/token", grant)
    async with TestServer(app, host="127.0.0.1") as server:
        oauth = {"sasl_mechanism": "OAUTHBEARER", "sasl_token_url": str(server.make_url("/token")), "sasl_scope": "k"}
        oauth["sasl_password"] = SecretStr(secret)
        settings = secured.model_copy(update=oauth | {"prefix": "memory.oauth.", "sasl_extensions": {"pool": "p"}})
        async with KafkaRunner(settings, model), Client(settings) as client:
            assert (await client.extract("Ines works at Orbel.")).claims_created
        assert asked == [{"grant_type": "client_credentials", "scope": "k"}]

        with pytest.raises(SetupError, match="SASL_TOKEN_URL answered 401"):
            async with Cluster.connect(settings.model_copy(update={"sasl_password": SecretStr("wr0ng")})):
                pass


async def test_a_token_from_the_msk_signer_is_presented_to_the_broker(secured, monkeypatch):
    regions = []
    signer = SimpleNamespace(generate_auth_token=lambda region: regions.append(region) or (unsigned_token(), 9e12))
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer.MSKAuthTokenProvider", signer)
    settings = secured.model_copy(update={"sasl_mechanism": "OAUTHBEARER", "sasl_aws_region": "eu-west-1"})
    async with Cluster.connect(settings) as cluster:
        assert (await cluster.admin.describe_cluster())["brokers"]

    assert regions == ["eu-west-1"]
