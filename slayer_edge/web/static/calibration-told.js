// What the model would say, in words and tables.

import { element, isSecondClick } from "./page.js";
import { spell } from "./time.js";

const byId = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const lastShown = new Map();

/** As 1 Mar 2026 08:00:00 to 09:30:00. null is an open end. */
export function spellStretch(since, until) {
  const [from, to] = [since === null ? "The start" : spell(since), until === null ? "the end" : spell(until)];
  return `${from} to ${from.slice(0, -8) === to.slice(0, -8) ? to.slice(-8) : to}`;
}

export function stateName(name, charts) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = charts.colourOf(name);
  return element("strong", {}, swatch, name ?? "(unknown)");
}

export function listItem(head, text, ...buttons) {
  return element("li", {}, element("div", {}, head, element("p", { className: "small muted" }, text)), element("span", { className: "row" }, ...buttons));
}

/** Its name for a screen reader says which of many it is. */
export function rowButton(text, subject, act) {
  const onclick = (event) => isSecondClick(event) || act();
  return element("button", { className: "small", ariaLabel: `${text} ${subject}`, onclick }, text);
}

/** `zoomTo(since, until)` brings a stretch into view. */
export function showTold(told, charts, zoomTo) {
  const { findings, totals, alarms, runs } = told;
  const waiting = findings ? `Going through the history: ${Math.floor(100 * told.progress)}%` : "Making the model";
  const ended = told.error ? "No model" : findings ? "Of the whole history" : "Name a stretch to see it";
  byId("progress").textContent = told.done ? ended : waiting;
  const warnings = [told.error, ...told.warnings].filter(Boolean);
  fill("warnings", warnings, () => warnings.map((text) => element("p", { className: `notice ${text === told.error ? "bad" : "warn"}` }, text)));
  fill("totals", totals, () => [
    table(["State", "Runs", "Time", "Shortest", "Longest"], totals.map(([state, ...rest]) => [stateName(state, charts), ...rest])),
  ]);
  fill("findings", findings ? [findings] : [], () => [
    element("h3", {}, "Learned from the named stretches"),
    element("div", { className: "wide" }, table(findings.heads, findings.rows)),
    ...findings.facts.map((text) => element("p", { className: "muted" }, text)),
  ]);
  const item = (head, since, until, text) => listItem(head, text, rowButton("Show", spell(since), () => zoomTo(since, until)));
  const firstOf = (listed, all) => (listed.length < all ? `, of which the first ${listed.length} are listed` : "");
  byId("alarms").firstChild.textContent = `${count(told.alarm_count, "alarm")}${firstOf(alarms, told.alarm_count)}`;
  fill("alarms", alarms, () => alarms.map(({ since, raised, cleared, message }) => item(message, since, cleared ?? raised, spellStretch(since, cleared))));
  byId("runs").firstChild.textContent = `${count(told.run_count, "run")} in view${firstOf(runs, told.run_count)}`;
  fill("runs", runs, () => runs.map(([state, since, until, lasted]) => item(stateName(state, charts), since, until, `${spellStretch(since, until)}, ${lasted}`)));
}

/** Only if it has changed, so that the focus and a selection stay where they are. */
function fill(id, items, make) {
  const holder = byId(id), text = JSON.stringify(items);
  holder.hidden = !items.length;
  if (items.length && lastShown.get(id) !== text) (holder.tagName === "DETAILS" ? holder.lastChild : holder).replaceChildren(...make());
  lastShown.set(id, text);
}

function table(heads, rows) {
  const row = (cells, tag) => element("tr", {}, ...cells.map((cell, i) => element(i ? tag : "th", { className: i ? "number" : "" }, cell)));
  return element("table", {}, element("thead", {}, row(heads, "th")), element("tbody", {}, ...rows.map((cells) => row(cells, "td"))));
}
