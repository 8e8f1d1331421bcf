from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas.timestamps import date_orders, parse_timestamp

zones = st.integers(-23 * 60, 23 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.datetimes(datetime.fromisoformat("1000-01-01"), datetime.fromisoformat("2999-12-31"), timezones=zones)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2025-03-14T09:30:00Z", "2025-03-14T09:30:00+00:00"),
        ("2025-03-14t09:30:00z", "2025-03-14T09:30:00+00:00"),
        (" 2025-03-14 09:30:00 UTC ", "2025-03-14T09:30:00+00:00"),
        ("2025-03-14 09:30:00.123456789+01", "2025-03-14T09:30:00.123456+01:00"),
        ("2025-03-14T09:30:00-0430", "2025-03-14T09:30:00-04:30"),
        ("2025-03-14T09:30:00+01:00[Europe/Paris]", "2025-03-14T09:30:00+01:00"),
        ("2025-03-14T09:30", "2025-03-14T09:30:00"),
        ("20250314T093000Z", "2025-03-14T09:30:00+00:00"),
        ("2025-03-14", "2025-03-14T00:00:00"),
        ("20250314", "2025-03-14T00:00:00"),
        ("2025/3/4 9:30", "2025-03-04T09:30:00"),
        ("14/03/2025", "2025-03-14T00:00:00"),
        ("3/14/2025 12:05:00 AM", "2025-03-14T00:05:00"),
        ("04.03.2025 21:30", "2025-03-04T21:30:00"),
        ("03/03/2025", "2025-03-03T00:00:00"),
        ("14-Mar-2025", "2025-03-14T00:00:00"),
        ("March 4th, 2025 at 9 pm", "2025-03-04T21:00:00"),
        ("Fri Mar 14 2025 09:30:00 GMT+0100 (Central European Time)", "2025-03-14T09:30:00+01:00"),
        (1741944600, "2025-03-14T09:30:00+00:00"),
        (1741944600.123, "2025-03-14T09:30:00.123000+00:00"),
        ("1741944600123", "2025-03-14T09:30:00.123000+00:00"),
        (1741944600123456, "2025-03-14T09:30:00.123456+00:00"),
        (1741944600123456789, "2025-03-14T09:30:00.123456+00:00"),
        (-86_400, "1969-12-31T00:00:00+00:00"),
    ],
)
def test_a_timestamp_is_read_as_it_was_meant(written, meant):
    assert parse_timestamp(written).isoformat() == meant


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("03/04/2025", "the day or the month could come first"),
        ("14/03/25", "four digits"),
        ("2025-02-30", "day .*range"),
        ("2025-03-14T25:00:00Z", "hour"),
        ("2025-03-14T09:30:00+25:00", "not a valid time"),
        ("2025-03-14 09:30 EST", "not a timestamp"),
        ("2025-03-14+01:00", "not a timestamp"),
        ("2025-03", "not a timestamp"),
        ("14 mars 2025", "month's name"),
        ("0000-01-01T00:00:00Z", "year"),
        ("0001-01-01T00:00:00+14:00", "years 1000 to 2999"),
        ("9999-12-31T23:59:59Z", "years 1000 to 2999"),
        ("1.74194E+12", "not a timestamp"),
        ("yesterday", "not a timestamp"),
        ("", "not a timestamp"),
        (2025, "a year"),
        ("45730.5", "spreadsheet"),
        (20250314, "without its hyphens"),
        (20250314093000, "out of range"),
        (1e300, "out of range"),
        (float("nan"), "out of range"),
        (True, "must be ISO 8601"),
    ],
)
def test_a_timestamp_that_would_need_a_guess_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        parse_timestamp(written)


def test_a_given_order_settles_the_day_and_the_century():
    assert parse_timestamp("03/04/25", "DMY").isoformat() == "2025-04-03T00:00:00"
    assert parse_timestamp("03/04/1999", "MDY").isoformat() == "1999-03-04T00:00:00"
    orders = [date_orders(text) for text in ("03/04/2025", "13/04/2025", "04/13/2025", "2025-04-03")]
    assert orders == [("DMY", "MDY"), ("DMY",), ("MDY",), None]


@given(moments)
def test_standard_forms_keep_the_instant_and_the_offset(moment):
    whole = moment.replace(microsecond=0)
    for written, meant in (
        (moment.isoformat(), moment),
        (moment.isoformat(" "), moment),
        (format_datetime(whole), whole),
        (whole.strftime("%Y%m%dT%H%M%S%z"), whole),
    ):
        assert parse_timestamp(written).isoformat() == meant.isoformat()


@given(st.integers(10**11, 10**13 - 1))
def test_epoch_seconds_and_milliseconds_agree(milliseconds):
    meant = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    assert parse_timestamp(milliseconds) == parse_timestamp(milliseconds / 1000) == meant
    assert parse_timestamp(str(milliseconds)) == meant


@given(st.text("0123456789-/.:+ TZapm٣²") | st.text() | st.floats() | st.integers())
def test_any_value_is_refused_or_fit_for_arithmetic(value):
    try:
        moment = parse_timestamp(value)
    except ValueError:
        return
    assert (moment - timedelta(days=365 * 500)).year < moment.year < (moment + timedelta(days=365 * 500)).year
