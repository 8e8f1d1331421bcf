"""Requests made from the OpenAPI document, right and wrong, get no 500, and replies are as the document says."""

import json
import os
from itertools import product
from urllib.parse import quote

import jsonschema
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from factmill.streams.server.app import Api

pytestmark = [
    pytest.mark.kafka,
    # It is the server's threads that use it.
    pytest.mark.filterwarnings("ignore:Do not use the `random` module"),
    pytest.mark.filterwarnings("ignore:Generating overly large repr"),
]

DOCUMENT = Api().openapi()
OPERATIONS = {
    operation["operationId"]: (method, path, operation)
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
}
EXAMPLES = int(os.environ.get("GENERATED_REQUESTS", 25))
# Values that pass the first checks, or lie at the edges of later ones.
EDGES = [
    *("0001-01-01", "0001-01-01T00:00:00+23:59", "9999-12-31", "9999-12-31T23:59:59-23:59", "9998-12-31", "2025-03-31"),
    *("Ann", "a=b", "\0", "a\0b", "\ud83d", "%", "'", "*", "/", "x" * 1025, "", " ", -1, 10**30, 1e308, True, [], {}),
]
AWKWARD = st.sampled_from(EDGES)
ANYTHING = AWKWARD | st.recursive(
    st.none() | st.integers() | st.text() | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)


def resolved(schema):
    while "$ref" in schema or {"anyOf", "oneOf"} & schema.keys():
        choices = schema.get("anyOf") or schema.get("oneOf")
        schema = choices[0] if choices else DOCUMENT["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    return schema


def fields_of(properties):
    """A few fields at a time, so that one wrong value does not hide all the others."""
    values = {name: from_schema(schema | {"components": DOCUMENT["components"]}) for name, schema in properties.items()}
    pairs = [st.tuples(st.just(name), st.one_of(right, AWKWARD, ANYTHING)) for name, right in values.items()]
    return st.lists(st.one_of(pairs), max_size=3).map(dict) if pairs else st.just({})


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_request_meets_a_bug(api, name):
    method, path, operation = OPERATIONS[name]
    group = api.group(f"generated {name}")
    claim = group.add("Ann lives in Graz.")["receipts"][0]["claims_created"][0]["claim_id"]
    in_query = {one["name"]: one["schema"] for one in operation["parameters"] if one["in"] == "query"}
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
    bodies = fields_of(resolved(body)["properties"]) if body else st.none()
    if name == "add":
        bodies = bodies.map({"content": "Bob lives in Oslo."}.__or__)
    segments = (st.text(min_size=1) | AWKWARD.map(str)).filter(lambda text: text not in ("", ".", ".."))

    @settings(max_examples=EXAMPLES * (3 if name in ("add", "search", "claims") else 1), phases=[Phase.generate])
    @given(
        st.sampled_from([group.id] * 3 + [None]).flatmap(lambda known: st.just(known) if known else segments),
        st.just(claim) | segments,
        st.just({}) | fields_of(in_query) if body else fields_of(in_query),
        st.integers(0, 7).flatmap(lambda n: ANYTHING if body and n == 7 else bodies),
    )
    def ask(group_id, id, query, sent):
        escaped = {"group": group_id, "id": id} | query
        escaped = {name: quote(str(value), safe="", errors="surrogatepass") for name, value in escaped.items()}
        url = api.url + path.format(**escaped) + "?" + "&".join(f"{name}={escaped[name]}" for name in query)
        content = None if sent is None else json.dumps(sent)
        reply = api.http.request(method, url, content=content, headers={"Authorization": f"Bearer {api.root}"})

        assert reply.status_code < 500 or (reply.status_code == 504 and "timeout" in query), reply.text
        if reply.status_code != 204:
            described = operation["responses"].get(str(reply.status_code), operation["responses"]["default"])
            schema = described["content"]["application/json"]["schema"] | {"components": DOCUMENT["components"]}
            jsonschema.Draft202012Validator(schema).validate(reply.json())

    ask()


@pytest.mark.parametrize("name", ["search", "profile", "claims"])
def test_no_field_meets_a_bug_at_its_edges(api, name):
    method, path, operation = OPERATIONS[name]
    group = api.group()
    group.add("Ann lives in Graz since 2015.")
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
    fields = resolved(body)["properties"] if body else [one["name"] for one in operation["parameters"][1:]]
    path = path.removeprefix("/v1/groups/{group}")
    for field, value in product(fields, EDGES):
        if body:
            reply = group.send(method, path, content=json.dumps({field: value}))
        else:
            reply = group.send(method, path, **{field: str(value).encode(errors="replace").decode()})
        assert reply.status_code < 500, (field, value)
