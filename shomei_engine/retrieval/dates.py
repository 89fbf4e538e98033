"""Calendar dates that a query names, and words that place a text in time."""

import re
from datetime import UTC, datetime

DAY = 86_400.0

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_YEAR = r"(?:19|20)\d\d"
_ISO = re.compile(rf"\b({_YEAR})-(\d\d)(?:-(\d\d))?(?!\d)")
_WRITTEN = re.compile(
    rf"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?|(?P<cue>in|of|during|early|late|mid) )?"
    rf"(?P<month>{_MONTH})\b\.?(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?"
    rf"(?:,? ?(?:of )?(?P<year>{_YEAR})\b)?",
    re.IGNORECASE,
)
_BARE_YEAR = re.compile(rf"\b(?:in|of|during) ({_YEAR})\b", re.IGNORECASE)

ASKS_WHEN = re.compile(
    r"^when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date)\b", re.IGNORECASE
)
TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:week(?:end)?|month|year)s?"
    rf"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|last night|{_YEAR}|(?:in|on) (?:{_MONTH}))\b",
    re.IGNORECASE,
)

Date = tuple[int | None, int | None, int | None]
"""Year, month and day, each where it was given."""


def named_date(text: str) -> Date | None:
    """The first date in a text. A month needs a number or a preposition, for `may` is a verb."""
    if iso := _ISO.search(text):
        return int(iso[1]), int(iso[2]), int(iso[3]) if iso[3] else None
    for found in _WRITTEN.finditer(text):
        day, year = found["day"] or found["day_after"], found["year"]
        if day or year or found["cue"]:
            month = _MONTHS.index(found["month"].casefold()[:3]) + 1
            return int(year) if year else None, month, int(day) if day else None
    bare = _BARE_YEAR.search(text)
    return (int(bare[1]), None, None) if bare else None


def period(date: Date, latest: float) -> tuple[float, float] | None:
    """A date's start and end in UTC. With no year, its last occurrence up to `latest`."""
    year, month, day = date
    try:
        if year is None:
            last = datetime.fromtimestamp(latest, UTC)
            year = last.year - ((month or 1, day or 1) > (last.month, last.day))
        start = datetime(year, month or 1, day or 1, tzinfo=UTC).timestamp()
    except ValueError, OverflowError, OSError:  # Not on the calendar, such as 31 February.
        return None
    return start, start + DAY * (1 if day else 31 if month else 366)
