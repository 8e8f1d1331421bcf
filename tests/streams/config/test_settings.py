from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import SetupError
from factmill.streams.config.durations import parse_duration
from factmill.streams.config.sources import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(file="", variables=None, **flags):
        Path("factmill.toml").write_bytes(file.encode() if isinstance(file, str) else file)
        for name, value in (variables or {}).items():
            monkeypatch.setenv(name, value)
        return load_settings(**flags)

    return load


def test_flags_outrank_variables_and_variables_the_file(load):
    file = "batch_size = 1\nconcurrency = 1\npartitions = 1"
    variables = {"FACTMILL_BATCH_SIZE": "2", "FACTMILL_CONCURRENCY": "2", "FACTMILL_PARTITIONS": ""}
    settings = load(file, variables, batch_size=3, concurrency=None)
    assert (settings.batch_size, settings.concurrency, settings.partitions) == (3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_typed_or_saved(load, encoding):
    text = '[factmill]\r\nData-Dir =\xa0"Zoë"\r\nFACTMILL_LOG_LEVEL = "DEBUG"\r\nbroker = ["a:1", "b:2"]\r\n'
    settings = load((text + "saslPassword = 1234").encode(encoding))
    assert (settings.data_dir, settings.log_level, settings.broker) == (Path("Zoë"), "debug", "a:1,b:2")
    assert settings.sasl_password.get_secret_value() == "1234"


def test_variables_lose_stray_quotes_but_secrets_only_their_line_end(load):
    settings = load(variables={"FACTMILL_MODEL": '"OpenAI:Big" ', "FACTMILL_SASL_PASSWORD": '" x"\r\n'})
    assert (settings.model, settings.sasl_password.get_secret_value()) == ("openai:Big", '" x"')


def test_what_kubernetes_sets_for_a_service_is_not_a_setting(load):
    links = {"FACTMILL_SERVICE_HOST": "h", "FACTMILL_HTTP_PORT": "tcp://h:1", "FACTMILL_PORT_9464_TCP_PROTO": "tcp"}
    assert load(variables=links).http_port is None


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"file": "\nbach_size = 2"}, "'bach_size' in factmill.toml:2 is not a setting; did you mean batch_size?"),
        (
            {"variables": {"FACTMILL_MODLE": "x"}},
            "MODLE in the environment is not a setting; did you mean FACTMILL_MODEL?",
        ),
        ({"variables": {"FACTMIL_MODEL": "x"}}, "did you mean FACTMILL_MODEL?"),
        ({"variables": {"FACTMILL_OPENAI_API_KEY": "x"}}, "did you mean FACTMILL_API_KEY?"),
        ({"concurency": "2"}, "'concurency' in the flags is not a setting; did you mean concurrency?"),
        ({"variables": {"FACTMILL_ASK_PROPERTIES": "1"}}, "is no longer a setting; list properties in ask_for."),
        ({"file": "context_turns = 2"}, "'context_turns' in factmill.toml:1 is no longer a setting; remove it."),
        ({"ask_for": "properties,aliases"}, "'ask_for' in the flags: must be 'properties', 'entity_context', "),
        ({"model": "gpt-4o"}, "openai:NAME"),
        (
            {"variables": {"FACTMILL_BATCH_SIZE": "many"}},
            "FACTMILL_BATCH_SIZE in the environment: must be a valid integer",
        ),
        ({"file": "batch_size = true"}, "factmill.toml:1: cannot be true or false"),
        ({"file": "timeout_seconds = inf"}, "must be a finite number"),
        ({"file": "retention = '3M'"}, "minutes or months"),
        ({"file": "batch_size = 1\nBatchSize = 2"}, "give one setting two values"),
        ({"file": "[llm]\nmodel = 'builtin'"}, "'llm' in factmill.toml:1 is a section"),
        ({"file": "\nmodel = builtin"}, "factmill.toml:2: the file is not valid TOML: invalid value; text needs"),
        ({"file": 'data_dir = "C:\\Users"'}, "a Windows path single ones"),
        ({"file": "model = “builtin”"}, "straight quotes"),
    ],
)
def test_an_error_says_where_it_came_from_and_what_to_write(load, source, message):
    with pytest.raises(SetupError) as caught:
        load(**source)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "file",
    ["api_key = hush", 'api_key = "hush', "api_kee = 'hush'", "api_key = ['hush']", "model = 'hush'", "hush"],
)
def test_no_error_prints_a_secret(load, file):
    with pytest.raises(SetupError) as caught:
        load(file)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("500ms", 0.5), ("1.5H", 5400), (" 7 days ", 604_800)])
def test_a_duration_is_read_in_seconds(text, seconds):
    assert parse_duration(text) == seconds


@given(st.integers(0, 999), st.integers(0, 999), st.integers(0, 999), st.sampled_from(["", " "]))
def test_the_parts_of_a_duration_add_up(days, hours, minutes, gap):
    assert parse_duration(f"{days}d{gap}{hours}{gap}h{gap}{minutes}min") == ((days * 24 + hours) * 60 + minutes) * 60


@given(
    st.sampled_from(["retention", "batch_size", "model", "data_dir", "x"]),
    st.text('01.,-"[]{}=\n\\ ~dhe\0', max_size=9),
)
def test_any_line_gives_settings_or_an_error_that_names_the_file(load, name, value):
    try:
        assert name in load(f"{name} = {value}").model_fields_set
    except SetupError as error:
        assert "factmill.toml" in str(error)
