"""The time of a table's row: seconds, a stamp, a time of day or a date."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from dateutil import parser

from qmind_ros.sensing.frames import SECOND
from qmind_ros.tables import Row

UNITS = {"s": SECOND, "ms": 10**6, "us": 1000, "ns": 1, "days": 86_400 * SECOND}  # in nanoseconds
DATE_ORDERS = ("day-first", "month-first")
LATEST_NS = (2**31 - 1) * SECOND  # that a header can hold
_LEAST_STAMPS = {10**17: "ns", 10**14: "us", 10**11: "ms"}  # no count of seconds is so large
_SERIAL_DAYS, _SERIAL_1970 = range(36_526, 50_424), 25_569  # as spreadsheets count: 2000 to 2038
_MOMENT = re.compile(
    r"(?:(?P<date>.*?\d)(?:T|[ ,_]+))?(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d\d?):"
    r"(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,12}))? ?(?P<half>[AP]M)? ?"
    r"(?:Z|UTC|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?",
    re.IGNORECASE,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class TimeColumn:
    def __init__(self, name: str, unit: str | None, date_order: str | None) -> None:
        self._name, self._unit, self._date_order = name, unit, date_order
        self._serial: Decimal | None = None  # the first time, if it could be a count of days

    def read(self, row: Row) -> int:
        """In nanoseconds. A date with no zone is in UTC."""
        if not (text := row.text(self._name)):
            row.refuse(f"{self._name} is empty. Fill it in, or remove the row.")
        time_ns = self._moment(row, text) if ":" in text else self._number(row, text)
        if not 0 <= time_ns <= LATEST_NS:
            row.refuse(
                f"{self._name} is '{text}', and a bag's times run from 0 to the year 2038. "
                "Correct it, or give --unit."
            )
        return time_ns

    def _number(self, row: Row, text: str) -> int:
        is_plain = text.replace(".", "", 1).isdecimal() and "," not in row.shown_marks
        number = Decimal(text) if is_plain else row.decimal(self._name)
        if self._unit is None:
            self._unit = next((unit for n, unit in _LEAST_STAMPS.items() if number >= n), "s")
            self._serial = number if int(number) in _SERIAL_DAYS else None
        elif self._serial and number != self._serial:
            if abs(number - self._serial) < Decimal("0.0002"):
                row.refuse(
                    "these times look like a spreadsheet's days. Add --unit days, or --unit s."
                )
            self._serial = None
        if self._unit == "days" and number > _SERIAL_1970:
            number -= _SERIAL_1970
        return round(number * UNITS[self._unit])

    def _moment(self, row: Row, text: str) -> int:
        if not (found := _MOMENT.fullmatch(text)):
            row.refuse(f"{self._name} is '{text}'. Write it like 12.5, or 2025-01-31 14:00:12.5.")
        if found["hours"] is None and (found["date"] or found["half"]):
            row.refuse(f"'{text}' has no seconds. Save the times with them, or give --rate.")
        hours = int(found["hours"] or 0)
        if half := found["half"]:
            hours = hours % 12 + 12 * (half.upper() == "PM")
        minutes = 60 * hours + int(found["minutes"])
        if sign := found["sign"]:
            minutes -= int(f"{sign}1") * (
                60 * int(found["zone_hours"]) + int(found["zone_minutes"] or 0)
            )
        try:
            day = _midnight(found["date"], self._date_order) if found["date"] else 0
        except (ValueError, OverflowError) as error:
            row.refuse(str(error))
        fraction = int((found["fraction"] or "").ljust(9, "0")[:9])
        return (day + 60 * minutes + int(found["seconds"])) * SECOND + fraction


@lru_cache(maxsize=64)
def _midnight(date: str, order: str | None) -> int:
    """In seconds since 1970."""
    is_year_first = date[:4].isdigit()
    if is_year_first or order or "." in date:
        readings = [not is_year_first and order != "month-first"]
    else:
        readings = [True, False]
    try:
        days = {parser.parse(date, default=_EPOCH, dayfirst=each) for each in readings}
    except parser.ParserError:
        raise ValueError(f"'{date}' is not a date. Write it like 2025-01-31.") from None
    if len(days) > 1:
        raise ValueError(f"'{date}' could be two dates. Add --dates day-first, or month-first.")
    return (days.pop() - _EPOCH) // timedelta(seconds=1)
