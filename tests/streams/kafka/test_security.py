"""TLS, SASL and the documented ACLs, on a broker that refuses everything else."""

import json

import pytest
import trustme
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

# As the operations guide lists them.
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
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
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
            AclBinding(kind, "memory.", prefixed, "User:worker", "*", AclOperation[operation], allow)
            for kind, operations in GRANTS.items()
            for operation in operations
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
