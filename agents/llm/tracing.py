"""OpenTelemetry spans under a producer's `traceparent`. They hold names, offsets, counts and codes, never users' text.

One call can serve the records of several traces, so a `Spans` stands for one span in each of them.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

import structlog

from factmill.agents.core.records import Delivery
from factmill.schemas import RecordError

if TYPE_CHECKING:
    from opentelemetry.trace import Span, SpanContext, Tracer

log = structlog.get_logger()

Attributes = dict[str, str | int | float]
Parents = tuple["SpanContext", ...]

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_BY_PROTOCOL = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_stage_spans: ContextVar[tuple["Span", ...]] = ContextVar("stage_spans", default=())


class Spans:
    def __init__(self, spans: Iterable["Span"]) -> None:
        self.spans = tuple(spans)

    def set(self, attributes: Attributes) -> None:
        for span in self.spans:
            span.set_attributes(attributes)

    def fail(self, kind: str | None) -> None:
        """`kind` is an error's code or class. None is no failure."""
        for span in self.spans if kind else ():
            from opentelemetry.trace import StatusCode

            span.set_attribute("error.type", str(kind))
            span.set_status(StatusCode.ERROR)


@contextmanager
def stage_span(agent: str, step: str, deliveries: Iterable[Delivery]) -> Iterator[Spans]:
    """A span for each record that has a `traceparent`. Model calls made inside become their children."""
    started = []
    for delivery in deliveries:
        if delivery.envelope.sent.headers and (headers := delivery.trace_headers) and (tracer := _tracer()):
            from opentelemetry.context import Context
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

            carrier = {name: value.decode() for name, value in headers if value}
            if parent := TraceContextTextMapPropagator().extract(carrier, Context()):
                attributes = {"factmill.agent": agent, "factmill.origin": str(delivery.envelope.origin)}
                started.append(tracer.start_span(f"{agent} {step}", parent, attributes=attributes))
    token = _stage_spans.set(tuple(started))
    try:
        with _ending(Spans(started)) as spans:
            yield spans
    finally:
        _stage_spans.reset(token)


def current_parents() -> Parents:
    """What `under` needs in another process, to put its model calls under the spans that are open here."""
    return tuple(span.get_span_context() for span in _stage_spans.get())


@contextmanager
def under(parents: Parents) -> Iterator[None]:
    if parents:
        from opentelemetry.trace import NonRecordingSpan
    token = _stage_spans.set(tuple(NonRecordingSpan(parent) for parent in parents))
    try:
        yield
    finally:
        _stage_spans.reset(token)


@contextmanager
def call_span(provider: str, model: str, tags: Mapping[str, str]) -> Iterator[Spans]:
    """One attempt to call the model, once in each trace that it serves."""
    started = []
    if (parents := _stage_spans.get()) and (tracer := _tracer()):
        from opentelemetry.trace import SpanKind, set_span_in_context

        attributes: Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": model,
            "factmill.batch_size": len(parents),
            **tags,
        }
        for parent in {parent.get_span_context().trace_id: parent for parent in reversed(parents)}.values():
            started.append(tracer.start_span(f"chat {model}", set_span_in_context(parent), SpanKind.CLIENT, attributes))
    with _ending(Spans(started)) as spans:
        yield spans


@contextmanager
def _ending(spans: Spans) -> Iterator[Spans]:
    try:
        yield spans
    except Exception as error:
        # Not its message, which may quote a record.
        spans.fail(error.info.error_code if isinstance(error, RecordError) else type(error).__name__)
        raise
    finally:
        for span in spans.spans:
            span.end()


def _tracer() -> "Tracer | None":
    """From the program's own provider, or else from one that exports to the address in the environment."""
    _export_if_asked()
    trace = sys.modules.get("opentelemetry.trace")
    return trace.get_tracer("factmill") if trace else None


@cache
def _export_if_asked() -> None:
    if not (names := _exporter_names()):
        return
    try:
        from opentelemetry import trace
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        log.warning("an exporter is asked for, but traces need the extra: pip install '.[otel]'")
        return
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    given = OTELResourceDetector().detect().attributes
    provider = TracerProvider(resource=Resource.create({"service.name": "factmill", **given}))
    installed = entry_points(group="opentelemetry_traces_exporter")
    for name in names:
        if name in installed.names:
            provider.add_span_processor(BatchSpanProcessor(installed[name].load()()))
        else:
            log.warning("no such exporter of traces is installed", asked=name, installed=sorted(installed.names))
    trace.set_tracer_provider(provider)


def _exporter_names() -> list[str]:
    """As OpenTelemetry's variables choose them, except that with no address and no choice there is none."""
    variables = os.environ
    default = "otlp" if any(variables.get(name) for name in _ENDPOINTS) else "none"
    protocol = variables.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or variables.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    otlp = _BY_PROTOCOL.get(protocol := (protocol or "http/protobuf").strip().lower(), f"otlp over {protocol}")
    names = [name.strip().lower() for name in (variables.get("OTEL_TRACES_EXPORTER") or default).split(",")]
    return [] if "none" in names else [otlp if name == "otlp" else name for name in names]
