"""Keeps those lines of a template that are for one kind of model."""

import re
from collections.abc import Collection

PATIENT = "patient"  # the kind that has rules for its time


def select(template: str, kinds: Collection[str]) -> str:
    """By lines of `@if KIND or KIND`, `@else` and `@end`. They nest, and may be comments."""
    kept: list[str] = []
    holds: list[bool] = []  # for each open `@if`
    for line in template.splitlines(keepends=True):
        match re.fullmatch(r"(?: *# )?@(if|else|end) ?([\w ]*)\n", line):
            case None:
                kept += [line] * all(holds)
            case mark if mark[1] == "if":
                holds.append(any(kind in kinds for kind in mark[2].split(" or ")))
            case mark if mark[1] == "else":
                holds[-1] = not holds[-1]
            case _:
                holds.pop()
    return "".join(kept)
