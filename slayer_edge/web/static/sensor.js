// A sensor's page: its updates, and its dialogs.

import { edit, editAtOnce, keepFresh, showParts } from "./live.js";
import { ask, isSecondClick } from "./page.js";
import { Past } from "./past.js";
import { fromInput, toInput } from "./time.js";

const HERE = location.pathname;
const given = JSON.parse(document.getElementById("given").textContent);
const past = given.view && new Past(given);
let facts = given.facts;

const refresh = keepFresh(async (signal) => {
  const reply = await ask(`${HERE}/parts`, { signal });
  if (reply.facts.is_readable !== facts.is_readable) return location.reload();
  showParts(reply.parts);
  facts = reply.facts;
  await past?.follow(facts);
});

function open(name, known) {
  const dialog = document.getElementById(`${name}-dialog`), form = dialog.querySelector("form");
  const options = () => facts.classes.map((label) => new Option(label, label));
  form.reset();
  form.known = known;
  form.querySelector("[role=alert]").hidden = true;
  if (name === "rule") form.elements.state.replaceChildren(...options());
  if (name === "label") {
    document.getElementById("known").replaceChildren(...options());
    form.elements.stretch.hidden = form.elements.stretch.disabled = !("since" in known);
    if ("since" in known) known = { since: toInput(known.since), until: toInput(Math.ceil(known.until)) };
    form.shown = known;
  }
  for (const [key, value] of Object.entries(known)) {
    if (form.elements[key]) form.elements[key].value = value;
  }
  fit(form);
  dialog.showModal();
  document.activeElement.select?.();
}

function fit({ elements: { span, reason } }) {
  if (span) span.disabled = span.parentElement.hidden = reason.value === "state";
}

function filledIn(form) {
  const fields = Object.fromEntries(new FormData(form));
  // A time that was left alone is sent as it came, since an hour can come twice in one night.
  for (const key of ["since", "until"].filter((key) => key in fields)) {
    const time = fromInput(fields[key]);
    fields[key] = time === fromInput(form.shown[key]) ? form.known[key] : time;
  }
  return { ...form.known, ...fields, action: form.dataset.action };
}

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || isSecondClick(event)) return;
  const { form, opens, closes } = button.dataset;
  if (opens) open(opens, JSON.parse(form));
  else if (form) editAtOnce(`${HERE}/edit`, JSON.parse(form), button, refresh);
  else if (closes !== undefined) button.closest("dialog").close();
  else if (button.id === "name-view") open("label", { since: past.view.since, until: past.view.until });
});
addEventListener("change", ({ target }) => target.form && fit(target.form));
addEventListener("submit", (event) => {
  const form = event.target, alert = form.querySelector("[role=alert]");
  event.preventDefault();
  alert.hidden = true;
  edit(`${HERE}/edit`, filledIn(form), form, refresh).catch((error) => {
    [alert.textContent, alert.hidden] = [error.message, false];
  });
});
