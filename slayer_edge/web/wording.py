"""The filters with which the templates of `serve` spell times, names and advice."""

import time
from datetime import date, datetime
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from slayer_edge.messages import printable
from slayer_edge.reporting import tables
from slayer_edge.runtime.alarms import describe
from slayer_edge.spans import DAY, how_long, when
from slayer_edge.web.edits import rule_form
from slayer_edge.web.excerpt import hue_of

YEAR_IS_PLAIN = 180 * DAY


def teach(environment: Environment) -> None:
    environment.finalize = _visible
    environment.filters |= {
        "advice": _with_code,
        "alarm_status": tables.alarm_status,
        "clock": _clock,
        "describe": describe,
        "hours": tables.hours,
        "how_long": lambda seconds: how_long(max(seconds, 0)),
        "hue": hue_of,
        "rule_form": rule_form,
        "state": tables.title,
        "when": when,
    }


def _visible(value: Any) -> Any:
    """A name may hold what would turn the text around it, or is not Unicode."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _clock(moment: float) -> str:
    """As briefly as is clear."""
    then, now = datetime.fromtimestamp(moment), time.time()
    day = "" if then.date() == date.fromtimestamp(now) else f"{then.day} {then:%b} "
    year = "" if abs(now - moment) < YEAR_IS_PLAIN else f"{then.year} "
    return f"{day}{year}{then:%H:%M}"


def _with_code(text: str) -> Markup:
    """Messages put a command between backquotes."""
    parts = printable(text).split("`")
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if i % 2 else part for i, part in enumerate(parts))
