import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import grpc
import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import (
    TraceServiceServicer,
    add_TraceServiceServicer_to_server,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from factmill.agents.llm import tracing
from tests.support.model_server import ModelServer, failure
from tests.support.served import served


@pytest.fixture
def exporter(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(tracing, "_tracer", lambda: provider.get_tracer("factmill"))
    return exporter


def traceparent(number, flags="01"):
    return [("traceparent", f"00-{number:032x}-{number:016x}-{flags}".encode())]


def tree(spans, trace_id):
    """Each span's name, with its parent's."""
    own = {span.context.span_id: span for span in spans if span.context.trace_id == trace_id}
    names = {span_id: span.name for span_id, span in own.items()} | {trace_id: "producer"}
    return {span.name: names[span.parent.span_id] for span in own.values()}


async def test_each_records_stages_and_model_calls_are_spans_under_its_traceparent(runner, exporter):
    async with runner:
        for headers in (traceparent(1), traceparent(2), traceparent(3, flags="00"), []):
            fragment = {"content": f"Zanzibar{len(headers)} works at Orbel.", "group_id": "Zanzibar"}
            await runner.send("fragments", fragment | {"id": f"Zanzibar{headers}"}, headers=headers)
        await runner.drain()

    spans = exporter.get_finished_spans()
    assert {span.context.trace_id for span in spans} == {1, 2}
    for trace_id in (1, 2):
        assert tree(spans, trace_id).items() >= {
            ("intake settle", "producer"),
            ("extraction work", "producer"),
            ("chat fake", "extraction work"),
            ("extraction settle", "producer"),
            ("claims settle", "producer"),
        }
    assert next(span for span in spans if span.name == "chat fake").attributes["gen_ai.usage.input_tokens"] > 0
    assert "Zanzibar" not in "".join(span.to_json() for span in spans)


async def test_a_failure_marks_its_spans_by_kind_and_never_in_the_servers_words(exporter):
    refusal = failure(400, "Zanzibar is not allowed", code="content_filter")
    async with ModelServer(rule=lambda _: refusal) as server, served(server) as runner:
        await runner.send("fragments", {"content": "Zanzibar."}, headers=traceparent(1))
        await runner.drain()

    spans = exporter.get_finished_spans()
    failed = {span.name: span.attributes["error.type"] for span in spans if not span.status.is_ok}
    assert failed == {"chat fake": "Refused", "extraction settle": "MODEL_REFUSED"}
    assert "Zanzibar" not in "".join(span.to_json() for span in spans)


TRACED_PROGRAM = f"""
from factmill.agents.core.records import Delivery, Record
from factmill.agents.llm.tracing import stage_span

with stage_span("intake", "settle", [Delivery.from_producer(Record("t", 0, 0, 0, None, None, {traceparent(7)}))]):
    pass
"""


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [("http", "factmill")]),
        ({"OTEL_TRACES_EXPORTER": "none"}, []),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_RESOURCE_ATTRIBUTES": "service.name=a"}, [("grpc", "a")]),
        ({"OTEL_SERVICE_NAME": "b", "OTEL_RESOURCE_ATTRIBUTES": "service.name=a"}, [("http", "b")]),
    ],
    ids=["default", "none", "grpc", "name"],
)
async def test_the_environment_says_where_the_spans_go_before_the_process_ends(variables, expected):
    received = []

    async def collect(request):
        received.append(("http", ExportTraceServiceRequest.FromString(await request.content.read())))
        return web.Response()

    class Service(TraceServiceServicer):
        def Export(self, request, context):
            received.append(("grpc", request))
            return ExportTraceServiceResponse()

    async with AsyncExitStack() as stack:
        if "grpc" in variables.values():
            server = grpc.server(stack.enter_context(ThreadPoolExecutor(1)))
            add_TraceServiceServicer_to_server(Service(), server)
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            stack.callback(server.stop, None)
        else:
            collector = web.ServerRunner(web.Server(collect))
            await collector.setup()
            stack.push_async_callback(collector.cleanup)
            await web.TCPSite(collector, "127.0.0.1", 0).start()
            port = collector.addresses[0][1]
        address = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"}
        environment = os.environ | variables | address
        program = await asyncio.create_subprocess_exec(sys.executable, "-c", TRACED_PROGRAM, env=environment)
        assert await program.wait() == 0

    found = []
    for protocol, request in received:
        [spans] = request.resource_spans
        [span] = spans.scope_spans[0].spans
        assert (span.name, int.from_bytes(span.trace_id)) == ("intake settle", 7)
        found += [(protocol, one.value.string_value) for one in spans.resource.attributes if one.key == "service.name"]
    assert found == expected
