"""One set of named stretches: the model that they make, and what it tells of the whole history."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.messages import say
from slayer_edge.model.calibration import Examples
from slayer_edge.spans import when
from slayer_edge.tracker import Tracker
from slayer_edge.workbench import stretches
from slayer_edge.workbench.findings import Findings, find
from slayer_edge.workbench.making import Gathered, Recipe, make_model
from slayer_edge.workbench.rehearsal import BLOCK, Rehearsal, Told

GLIMPSE_ROWS = 20_000  # in view, up to which they are tried before their turn
LEAD_IN = 200  # samples before the view, in which the state settles


class Trial:
    """`run` works on one thread, and others may look at any time."""

    def __init__(
        self, gathered: Gathered, times: np.ndarray, x: np.ndarray, recipe: Recipe
    ) -> None:
        self.recipe = recipe
        self.is_done = False
        self.error: str | None = None
        self.findings: Findings | None = None
        self.whole: Rehearsal | None = None
        self._gathered, self._times, self._x = gathered, times, x
        self._glimpse: Rehearsal | None = None
        self._view = -math.inf, -math.inf
        self._is_cancelled = False

    def run(self) -> None:
        try:
            if self.recipe.stretches and not self._is_cancelled:
                self._rehearse(self._make())
        except SlayerError as error:
            self.error = str(error)
        except Exception as error:  # or the page would wait for ever
            self.error = f"The model could not be tried: {error!r}"
        self.is_done = True

    def cancel(self) -> None:
        self._is_cancelled = True

    def told(self, since: float, until: float) -> list[Told]:
        """The runs in view. Ahead of the whole rehearsal, they are as if `listen` began there."""
        self._view = since, until
        runs = self.whole.runs if self.whole else []
        if self._glimpse and not self.is_done:
            reached = runs[-1].until if runs else -math.inf
            runs += [run for run in self._glimpse.runs if run.since >= reached]
        return [run for run in runs if run.until > since and run.since < until]

    def disagreements(self) -> list[str]:
        """Whole runs that lie in time of another name. Most often, one was left unnamed."""
        runs = [run for run in self.whole.runs if run.state] if self.whole else []
        parts = stretches.parts(self.recipe.stretches, self._times[0], self._times[-1])
        places = np.searchsorted([part[0] for part in parts], [run.since for run in runs], "right")
        counts: Counter[tuple[str | None, str]] = Counter()
        first: dict[tuple[str | None, str], float] = {}
        for run, place in zip(runs, places, strict=True):
            if place and run.until <= parts[place - 1][1] and run.state != parts[place - 1][2]:
                counts[pair := (run.state, parts[place - 1][2])] += 1
                first.setdefault(pair, run.since)
        return [
            f"Time named {name} is told as {state} {'once' if n == 1 else f'{n:,} times'}, from "
            f"{when(first[state, name])}. If the model is right there, name that {state} too."
            for (state, name), n in counts.items()
        ]

    def _make(self) -> Tracker:
        gathered, recipe = self._gathered, self.recipe
        history = gathered.chronicle.history(recipe.stretches)
        if recipe.window and recipe.window > 1:
            gathered = replace(gathered, examples=self._examples())
        model = make_model(gathered, history, recipe, say)
        if not (gathered.examples.seen or model.timing.by_level):
            gathered = replace(gathered, examples=self._examples())
        self.findings = find(model, gathered, history, recipe)
        self.findings.facts += [model.why_still] * (not model.follows_drift)
        return model

    def _examples(self) -> Examples:
        examples = Examples(self.recipe.profile, self.recipe.window or 1)
        names = np.array(stretches.names_at(self.recipe.stretches, self._times), object)
        is_named = np.not_equal(names, None) & ~np.isnan(self._x[:, 0])  # type: ignore[call-overload]
        before = -1
        for row in np.flatnonzero(is_named).tolist():
            if self._is_cancelled:
                raise SlayerError("The stretches have changed.")
            if row != before + 1:
                examples.end_run()
            examples.add(self._x[row].tolist(), names[row])
            before = row
        return examples

    def _rehearse(self, model: Tracker) -> None:
        self.whole, glimpsed = Rehearsal(model, self._times, self._x), None
        for done in self.whole.steps():
            if self._is_cancelled:
                return
            view = self._view
            start, stop = np.searchsorted(self._times, view).tolist()
            start, stop = start - LEAD_IN * model.window, stop + LEAD_IN
            if view != glimpsed and start > done + BLOCK and stop - start < GLIMPSE_ROWS:
                rows, glimpsed = slice(start, stop), view
                self._glimpse = Rehearsal(model, self._times[rows], self._x[rows])
                for _ in self._glimpse.steps():
                    if self._is_cancelled or self._view != view:
                        break
