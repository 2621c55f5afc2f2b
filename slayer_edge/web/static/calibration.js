// The page of `calibrate --page`. The server keeps the stretches, so a reload loses nothing.

import { Charts } from "./calibration-charts.js";
import { listItem, rowButton, showTold, spellStretch, stateName } from "./calibration-told.js";
import { View } from "./chart.js";
import { ask, element, toast } from "./page.js";
import { fromInput, HOUR, MINUTE, toInput } from "./time.js";

const POLL_MS = 250, SETTLE_MS = 80;
const LEAST_DRAG = 1 / 400; // of the view: less is a click that slipped
const byId = (id) => document.getElementById(id);
const start = JSON.parse(byId("calibration").dataset.start);
const { first, last } = start;
const form = byId("stretch"), fields = form.elements;
const view = new View(first, last, { shortest: Math.min(2, last - first), longest: 2 * (last - first) });
const charts = new Charts(view, dragged);

let draft = start; // as the server last took it
let editing = null; // the place in the list of the stretch that is in the form
let chosen = { since: null, until: null }; // finer than the fields, in the hour that autumn repeats
let savedCommand = null;
let changing = Promise.resolve();

/** A function that runs `work(signal)` soon, in place of any run of it that is not over. */
function latestOnly(work) {
  let timer, control;
  return (wait = SETTLE_MS) => {
    clearTimeout(timer);
    control?.abort();
    const { signal } = (control = new AbortController());
    timer = setTimeout(() => work(signal).catch((error) => signal.aborted || toast(error.message, "bad")), wait);
  };
}

const inView = () => ({ since: view.since, until: view.until });

function plotted() {
  const boxes = [...document.querySelectorAll("#channels input")];
  return [...start.channels.entries()].filter(([number]) => boxes[number]?.checked ?? true);
}

const loadReadings = latestOnly(async (signal) => {
  const channels = plotted().map(([number]) => number);
  charts.showReadings(await ask("/readings", { query: { ...inView(), channels }, signal }));
});

const loadTold = latestOnly(async (signal) => {
  const told = await ask("/told", { query: inView(), signal });
  charts.showTold(told.bars);
  showTold(told, charts, zoomTo);
  byId("save").disabled = Boolean(told.error) || !draft.stretches.length;
  if (!told.done) loadTold(POLL_MS);
});

function viewChanged() {
  byId("in-view").textContent = spellStretch(view.since, view.until);
  loadReadings();
  loadTold();
}

function zoomTo(since, until) {
  const margin = Math.max((until - since) / 2, 5);
  view.show(Math.min(since, Math.max(since - margin, first)), Math.max(until, Math.min(until + margin, last)));
  byId("plots").scrollIntoView({ block: "nearest" });
}

function dragged(since, until) {
  if (until - since < LEAST_DRAG * view.span) return;
  if (byId("drag-zooms").ariaPressed === "true") return view.show(since, Math.max(until, since + view.range.min_interval));
  const step = view.span > 6 * HOUR ? MINUTE : 1;
  choose(Math.floor(since / step) * step, Math.ceil(until / step) * step);
}

function choose(since, until, name = fields.state.value) {
  chosen = { since, until };
  for (const end of ["since", "until"]) fields[end].value = chosen[end] === null ? "" : toInput(chosen[end]);
  fields.state.value = name;
  showForm();
  fields.state.focus();
  fields.state.select();
}

function showForm() {
  const isEmpty = chosen.since === null && chosen.until === null;
  charts.showChosen(...(isEmpty ? [] : [chosen.since ?? first, chosen.until ?? last]));
  byId("submit").textContent = editing === null ? "Add stretch" : "Change stretch";
  byId("cancel").hidden = isEmpty && editing === null;
  byId("refusal").hidden = true;
  [...byId("stretches").children].forEach((item, place) => (item.ariaCurrent = String(place === editing)));
}

function clearForm() {
  editing = null;
  chosen = { since: null, until: null };
  fields.since.value = fields.until.value = "";
  showForm();
}

function refuse(message) {
  Object.assign(byId("refusal"), { textContent: message, hidden: false }).scrollIntoView({ block: "nearest" });
}

/** Send what `edit(draft)` changes, after any earlier change. Resolves to whether it was taken. */
function change(edit) {
  changing = changing.then(async () => {
    try {
      const { stretches, pause, burst } = { ...draft, ...edit(draft) };
      show(await ask("/stretches", { body: { stretches, pause, burst } }));
      return true;
    } catch (error) {
      refuse(error.message);
      return false;
    }
  });
  return changing;
}

function show(taken) {
  draft = taken;
  const names = [...new Set(draft.stretches.map(({ name }) => name))];
  charts.showNamed(names, draft.parts);
  byId("stretches").replaceChildren(...draft.stretches.map(stretchItem));
  byId("names").replaceChildren(...[...new Set([...names, "running", "off"])].map((value) => element("option", { value })));
  byId("no-stretches").hidden = names.length > 0;
  byId("one-name").hidden = names.length !== 1;
  byId("same").hidden = !names.length;
  byId("command").textContent = draft.command;
  if (savedCommand && savedCommand !== draft.command) tellSaving("There are changes since the last save.", "warn");
  showForm();
  loadTold(0);
}

function stretchItem(stretch, place) {
  const { since, until, name } = stretch, times = spellStretch(since, until), subject = `${name}, ${times}`;
  const edit = () => {
    editing = place;
    choose(since, until, name);
  };
  return listItem(
    stateName(name, charts), times,
    rowButton("Show", subject, () => zoomTo(since ?? first, until ?? last)),
    rowButton("Edit", subject, edit),
    rowButton("Remove", subject, () => remove(stretch, place)),
  );
}

async function remove(stretch, place) {
  const isOther = (other) => JSON.stringify(other) !== JSON.stringify(stretch);
  if (!(await change(({ stretches }) => ({ stretches: stretches.filter(isOther) })))) return;
  if (editing !== null) clearForm();
  byId("named-title").focus();
  const undo = () => {
    byId("toast").replaceChildren();
    clearForm();
    change(({ stretches }) => ({ stretches: stretches.toSpliced(place, 0, stretch) }));
  };
  toast(`Removed a stretch of ${stretch.name}.`, "good", element("button", { className: "small", onclick: undo }, "Undo"));
}

async function submit(event) {
  event.preventDefault();
  const stretch = { ...chosen, name: fields.state.value.trim() }, place = editing;
  if (fields.since.validity.badInput || fields.until.validity.badInput) return refuse("Give each time its date, hour, minute and second.");
  if (stretch.since === null && stretch.until === null && place === null && draft.stretches.some(({ name }) => name === stretch.name)) {
    return refuse("Drag over a stretch first, or type its times.");
  }
  if (!stretch.name) return refuse("Give the stretch a name, such as running.");
  const edit = ({ stretches }) => ({ stretches: stretches.toSpliced(place ?? stretches.length, 1, stretch) });
  if (await change(edit)) clearForm();
}

async function suggest() {
  const { stretches } = await ask("/suggestion");
  if (!stretches.length) return toast("Nothing looks like runs between rests. Drag over the stretches that you know.", "warn");
  if (!(await change(() => ({ stretches })))) return;
  byId("named-title").focus();
  zoomTo(stretches[0].since, stretches[0].until);
  toast("These only look like runs. Check that the machine ran then.", "warn");
}

/** From a little before the stretches so far, to a little after. */
function nameRest() {
  const since = Math.min(...draft.parts.map((part) => part[0])), until = Math.max(...draft.parts.map((part) => part[1]));
  const margin = Math.max(...draft.parts.map((part) => part[1] - part[0]));
  editing = null;
  zoomTo(since - margin, until + margin);
  choose(Math.floor(Math.max(since - margin, first)), Math.ceil(Math.min(until + margin, last)), draft.stretches[0].name === "off" ? "" : "off");
}

function tellSaving(text, tone) {
  Object.assign(byId("saved"), { textContent: text, className: `notice ${tone}`, hidden: !text });
}

async function save(replace) {
  await changing;
  if (byId("save").ariaBusy) return;
  tellSaving("Saving.", "");
  byId("save").ariaBusy = "true"; // not disabled, which would take the focus from it
  try {
    const { stretches, pause, burst } = draft;
    const reply = await ask("/save", { body: { stretches, pause, burst, replace } });
    if (reply.exists) {
      tellSaving("", "");
      return Object.assign(byId("replace"), { returnValue: "" }).showModal();
    }
    savedCommand = reply.command;
    show(reply);
    tellSaving(["Saved. To use it, give that file to slayer-edge listen as its --state. Ctrl-C in the terminal ends this page.", ...reply.notes].join(" "), "good");
  } catch (error) {
    tellSaving(`Not saved. ${error.message}`, "bad");
  } finally {
    byId("save").ariaBusy = null;
  }
}

async function copyCommand() {
  getSelection().selectAllChildren(byId("command"));
  await navigator.clipboard.writeText(draft.command);
  toast("Copied the command.");
}

function setDrag(zooms) {
  byId("drag-zooms").ariaPressed = String(zooms);
  byId("drag-names").ariaPressed = String(!zooms);
}

const clicks = {
  "drag-names": () => setDrag(false), "drag-zooms": () => setDrag(true),
  earlier: () => view.pan(-0.5), later: () => view.pan(0.5),
  "zoom-in": () => view.zoom(0.5), "zoom-out": () => view.zoom(2), "show-all": () => view.show(first, last),
  cancel: clearForm, suggest, "name-rest": nameRest, save: () => save(false), copy: copyCommand,
};
for (const [id, act] of Object.entries(clicks)) {
  byId(id).onclick = () => Promise.resolve(act()).catch((error) => toast(error.message, "bad"));
}
for (const end of ["since", "until"]) {
  fields[end].oninput = () => {
    chosen[end] = fields[end].value ? fromInput(fields[end].value) : null;
    showForm();
  };
}
form.onsubmit = submit;
form.addEventListener("keydown", (event) => event.key === "Escape" && clearForm());
byId("patience").onsubmit = (event) => {
  event.preventDefault();
  change(() => Object.fromEntries(new FormData(event.target)));
};
byId("replace").onclose = (event) => event.target.returnValue === "replace" && save(true);
byId("channels")?.addEventListener("change", () => charts.plot(plotted()).then(() => loadReadings(0)));

await charts.plot(plotted());
show(start);
view.onChange(viewChanged);
viewChanged();
