// A sensor's timeline, wear and readings, for the stretch of time in view.

import { View, colour, timeChart } from "./chart.js";
import { showParts } from "./live.js";
import { ask, element, toast } from "./page.js";
import { howLong, spell } from "./time.js";

const HERE = location.pathname;
const LANE = 34, AXIS = 36; // pixels
const BAR = 0.74; // of a lane
const LONGEST_TITLE = 12;
const SETTLE = 60; // milliseconds
const CHANNELS = 3; // that are drawn at once
const SLOW = 30; // seconds between updates of a view that they can hardly change
const HUES = { unknown: "warn", absent: "edge", former: "muted" };

const byId = (id) => document.getElementById(id);
const columns = (rows, ...names) => Object.fromEntries(names.map((name, i) => [name, rows.map((row) => row[i])]));
const source = (...names) => new Bokeh.ColumnDataSource({ data: columns([], ...names) });
const fields = (...names) => Object.fromEntries(names.map((field) => [field, { field }]));
const shorten = (text) => (text.length > LONGEST_TITLE ? `${text.slice(0, 5)}…${text.slice(6 - LONGEST_TITLE)}` : text);
// As plain text: Bokeh would take a name between $$ for mathematics.
const plain = (text) => text.replace(/[$\\]/g, "$&\u200b");

export class Past {
  #facts; #charts; #loading; #timer; #loadedAt = 0; #isSliding = false;
  #readings = [];

  constructor({ facts, view, charts }) {
    [this.#facts, this.#charts] = [facts, charts];
    this.view = new View(...view);
    this.#steer();
    this.#describe();
    this.view.onChange(() => this.#moved());
    this.ready = this.#draw();
  }

  /** Take news of the sensor. A view that ends at the latest time goes on doing so. */
  async follow(facts) {
    const { view } = this, isLatest = this.#isLatest();
    const isEdited = facts.edition !== this.#facts.edition;
    const isDue = facts.latest - this.#loadedAt > Math.min(view.span / 1000, SLOW);
    if (!isEdited && !(isDue && view.until >= this.#loadedAt)) return;
    this.#facts = facts;
    if (isLatest) {
      this.#isSliding = true;
      view.show(facts.latest - view.span, facts.latest);
      this.#isSliding = false;
    }
    await this.#load();
  }

  #isLatest() {
    return Math.abs(this.view.until - this.#facts.latest) < 1e-3;
  }

  #chart(holder, draw, options) {
    const onSelect = (since, until) => this.view.show(since, Math.max(until, since + 10));
    return timeChart(holder, this.view, draw, { onSelect, ...options });
  }

  async #draw() {
    this.bars = source("left", "right", "bottom", "top", "fill_color", "line_color");
    this.marks = source("x", "y");
    this.wear = source("x", "y");
    this.lanes = new Bokeh.Range1d({ start: 0, end: 1 });
    this.levels = new Bokeh.Range1d({ start: 0, end: 1 });
    const timeline = await this.#chart(byId("timeline"), (figure) => {
      this.timeline = figure;
      figure.yaxis.ticker = figure.ygrid.ticker = this.laneTicks = new Bokeh.FixedTicker({ ticks: [] });
      figure.ygrid.visible = false;
      figure.quad({ ...fields(...Object.keys(this.bars.data)), line_width: 0.6, source: this.bars });
      figure.scatter({ ...fields("x", "y"), marker: "triangle", size: 12, color: colour("bad"), source: this.marks });
      this.#fill();
    }, { y_range: this.lanes });
    this.#explain(byId("timeline"), timeline.timeAt);
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    performance.mark("timeline"); // for the benchmark
    const wear = await this.#chart(byId("wear"), (figure) => {
      figure.yaxis.ticker = figure.ygrid.ticker = new Bokeh.BasicTicker({ desired_num_ticks: 3 });
      figure.add_layout(new Bokeh.Span({ location: 1, dimension: "width", line_color: colour("bad"), line_dash: "dashed" }));
      figure.line({ ...fields("x", "y"), color: colour("accent"), line_width: 1.5, source: this.wear });
      figure.scatter({ ...fields("x", "y"), color: colour("accent"), size: 2, source: this.wear });
    }, { y_range: this.levels, height: 150 });
    this.#explainWear(byId("wear"), wear.timeAt);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#fill());
    this.#loadedAt = this.#facts.latest;
    await this.#loadReadings().catch((error) => toast(error.message, "bad"));
    if (!this.#timer) byId("timeline").ariaBusy = "false";
  }

  #fill() {
    const { lanes, alarms, wear } = this.#charts;
    const titles = [...lanes.map((lane) => lane.title), ...(alarms.length ? ["Alarms"] : [])];
    const floor = (lane) => titles.length - lane - 1 + (1 - BAR) / 2;
    const bars = lanes.flatMap(({ hue, bars }, lane) => {
      const paint = colour(HUES[hue] ?? hue);
      return bars.map(([since, until, share]) => [since, until, floor(lane), floor(lane) + BAR * Math.max(share, 0.04), paint, paint]);
    });
    const red = colour("bad");
    bars.push(...alarms.map(([since, until]) => [since, until, 0.3, 0.38, red, red]));
    this.bars.data = columns(bars, ...Object.keys(this.bars.data));
    this.marks.data = columns(alarms.map(([since]) => [since, 0.55]), "x", "y");
    const labels = new Map(titles.map((title, lane) => [titles.length - lane - 0.5, plain(shorten(title))]));
    this.timeline.yaxis.major_label_overrides = labels;
    this.laneTicks.ticks = [...labels.keys()];
    this.lanes.end = Math.max(titles.length, 1);
    this.timeline.height = LANE * this.lanes.end + AXIS;
    this.wear.data = columns(withGaps(wear, this.view.span), "x", "y");
    const top = Math.max(1, ...wear.map((point) => point[2]));
    this.levels.setv({ start: -0.04 * top, end: 1.1 * top });
    byId("wear").hidden = !wear.some((point) => point[2] > 0);
  }

  #moved() {
    this.#describe();
    if (this.#isSliding) return;
    byId("timeline").ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      const url = new URL(location);
      for (const end of ["since", "until"]) url.searchParams.set(end, this.view[end].toFixed(3));
      if (this.#isLatest()) url.searchParams.delete("until");
      history.replaceState(null, "", url);
      this.#load().catch((error) => toast(error.message, "bad"));
    }, SETTLE);
  }

  #describe() {
    const { since, until, span } = this.view;
    byId("range").textContent = `${spell(since)} to ${spell(until)}`;
    for (const button of document.querySelectorAll("[data-span]")) {
      button.ariaPressed = Math.abs(span / button.dataset.span - 1) < 0.01;
    }
  }

  async #load() {
    await this.ready;
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController()), { since, until } = this.view;
    try {
      const { parts, charts } = await ask(`${HERE}/past`, { query: { since, until }, signal });
      [this.#charts, this.#loadedAt] = [charts, this.#facts.latest];
      showParts(parts);
      this.#fill();
      await this.#loadReadings(signal);
      if (since === this.view.since && until === this.view.until) byId("timeline").ariaBusy = "false";
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async #loadReadings(signal) {
    const { channels, kept } = this.#facts, { since, until } = this.view;
    if (!kept) return;
    while (this.#readings.length < Math.min(channels.length, CHANNELS)) await this.#addChannel(channels);
    const wanted = Object.fromEntries(this.#readings.map(({ name }, i) => [`channel${i}`, name]));
    const found = await ask(`${HERE}/readings`, { query: { since, until, ...wanted }, signal });
    for (const { name, data, range } of this.#readings) {
      data.data = columns(trace(found, ...(found.channels[name] ?? [[]])), "x", "y");
      const values = data.data.y.filter(Number.isFinite);
      const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
      const room = (high - low) / 12 || Math.abs(high) / 12 || 1;
      range.setv({ start: low - room, end: high + room });
    }
    const thinned = found.is_whole ? "" : " Only some are drawn: zoom in to see every peak.";
    byId("kept").textContent = `Kept from ${spell(kept[0])} to ${spell(kept[1])}.${thinned}`;
    byId("readings").hidden = !found.times.length;
  }

  async #addChannel(channels) {
    const shown = { name: channels[this.#readings.length], data: source("x", "y"), range: new Bokeh.Range1d({ start: 0, end: 1 }) };
    const holder = element("div", { className: "chart", role: "group", ariaLabel: "Readings over time" });
    const choice = element("select", { ariaLabel: "Channel" }, ...channels.map((name) => new Option(name, name, false, name === shown.name)));
    choice.onchange = () => {
      shown.name = choice.value;
      this.#moved();
    };
    this.#readings.push(shown);
    byId("readings").append(channels.length > CHANNELS ? choice : element("h3", {}, shown.name), holder);
    await this.#chart(holder, (figure) => {
      figure.yaxis.ticker = figure.ygrid.ticker = new Bokeh.BasicTicker({ desired_num_ticks: 3 });
      figure.line({ ...fields("x", "y"), color: colour("accent"), source: shown.data });
    }, { y_range: shown.range, height: 130 });
  }

  #steer() {
    const { view } = this;
    addEventListener("click", ({ target }) => {
      const button = target.closest("button"), { latest } = this.#facts;
      const { span, pan, zoom, view: stretch, exactly } = button?.dataset ?? {};
      if (span || zoom) {
        const wanted = Math.max(span ? +span : view.span * zoom, view.range.min_interval);
        const until = this.#isLatest() ? latest : Math.min((view.since + view.until + wanted) / 2, latest);
        if (wanted <= view.range.max_interval) view.show(until - wanted, until);
      } else if (button?.id === "latest" || (pan > 0 && view.until + pan * view.span > latest)) {
        view.show(latest - view.span, latest);
      } else if (pan) {
        view.pan(+pan);
      } else if (stretch) {
        const [since, until] = stretch.split(" ").map(Number);
        const room = exactly === undefined ? Math.max((until - since) / 4, 5) : 0;
        view.show(since - room, until + room);
      }
    });
  }

  /** Say in words what is under the pointer, or under a finger. */
  #explain(holder, timeAt) {
    point(holder, timeAt, (time, near) => {
      const { lanes, alarms, shows_shares } = this.#charts;
      const said = lanes.flatMap(({ title, bars }) => bars.filter(([since, until]) => since <= time && time < until).map(([since, until, share]) =>
        shows_shares ? `${title} ${+(100 * share).toPrecision(2)}%` : `${title}, for ${howLong(until - since)} from ${spell(since)}`));
      const alarm = alarms.find(([since, until]) => since - near <= time && time <= until + near);
      byId("pointed").textContent = [shows_shares || !said.length ? spell(time) : [], said, alarm ? `Alarm: ${alarm[2]}` : []].flat().join(" · ");
    });
  }

  #explainWear(holder, timeAt) {
    point(holder, timeAt, (time, near) => {
      const found = this.#charts.wear.findLast(([since]) => since <= time + near);
      holder.title = found ? `${spell(found[0])}: ${found[2]} ${found[3] ?? ""}` : "";
    });
  }
}

function point(holder, timeAt, explain) {
  for (const kind of ["pointermove", "pointerdown"]) {
    holder.addEventListener(kind, ({ clientX }) => explain(timeAt(clientX), timeAt(clientX + 4) - timeAt(clientX)), { capture: true });
  }
}

/** Up through each column's range, and then level for as long as its last reading held. */
function trace({ times, ends, is_whole }, lows, highs, lasts) {
  return lows.flatMap((low, i) => {
    const isBroken = is_whole && times[i + 1] - ends[i] > 1;
    const levels = [[times[i], low], [times[i], highs[i]], [times[i], lasts[i]], [ends[i], lasts[i]]];
    return [...levels, ...(isBroken ? [[ends[i], null]] : [])].map(([x, y]) => [x, y ?? NaN]);
  });
}

/** The points of a line, which is broken where nothing was measured for long. */
function withGaps(wear, span) {
  return wear.flatMap(([since, until, level], i) => {
    const isApart = i && since - wear[i - 1][1] > Math.max(span / 50, 120);
    return [...(isApart ? [[since, NaN]] : []), [since, level], [until, level]];
  });
}
