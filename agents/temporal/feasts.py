"""The day of a holiday in a given year."""

from datetime import date, timedelta
from functools import lru_cache

from dateutil.easter import easter

_NAMING_YEAR = 2024


def feast_day(rule: str, year: int) -> date | None:
    """`rule` is `12-25`, `easter+49`, or a name in a country's calendar: `US/en_US/Thanksgiving Day+1`."""
    name, _, offset = rule.partition("+")
    if name == "easter":
        day = easter(year) if year > 1582 else None
    elif "/" in name:
        place, language, name = name.split("/", 2)
        day = _calendar(place, language, year).get(name)
    else:
        day = date(year, *map(int, name.split("-")))
    return day and day + timedelta(int(offset or 0))


def feast_rules(calendar: str) -> dict[str, str]:
    """The rule of each holiday in a calendar such as `DE-BY/de`, by its name there."""
    place, language = calendar.split("/")
    return {name: f"{calendar}/{name}" for name in _calendar(place, language, _NAMING_YEAR) if "+" not in name}


@lru_cache(512)
def _calendar(place: str, language: str, year: int) -> dict[str, date]:
    import holidays

    country, _, region = place.partition("-")
    days = holidays.country_holidays(
        country,
        subdiv=region or None,
        years=year,
        observed=False,
        # Always given: the library would otherwise follow the machine's locale.
        language=language,
        categories=holidays.country_holidays(country, language=language).supported_categories,
    )
    # Backwards, so that a holiday of several days keeps its first.
    return {name.removesuffix(" (estimated)"): day for day in sorted(days, reverse=True) for name in days.get_list(day)}
