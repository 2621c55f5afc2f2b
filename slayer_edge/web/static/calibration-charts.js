// The plots of a history, and below them a lane for each state.

import { colour, seriesColour, timeChart } from "./chart.js";
import { element } from "./page.js";

const LANE = 28, AXIS = 28, TOP = 4; // pixels, as in calibration.css

const field = (name) => ({ field: name });

/** Columns that several charts draw. Each needs a source of its own. */
class Table {
  #sources = [];
  #data;

  constructor(...columns) {
    this.#data = Object.fromEntries(columns.map((name) => [name, []]));
  }

  source() {
    this.#sources.push(new Bokeh.ColumnDataSource({ data: this.#data }));
    return this.#sources.at(-1);
  }

  set data(data) {
    this.#data = data;
    for (const source of this.#sources) source.data = data;
  }
}

export class Charts {
  #plots = new Map();
  #named = new Table("since", "until", "colour", "top", "bottom");
  #told = new Table("since", "until", "colour", "top", "bottom");
  #chosen = new Table("since", "until");
  #names = [];
  #lanes;

  constructor(view, onSelect) {
    this.view = view;
    this.onSelect = onSelect;
  }

  /** A state's colour, which only repeats what its lane and its name say. null is unknown. */
  colourOf(name) {
    return name === null ? colour("warn") : seriesColour(Math.max(this.#names.indexOf(name), 0));
  }

  /** Plot these channels, which are pairs of a number and a name, and no others. */
  async plot(channels) {
    for (const [number, { holder }] of this.#plots) holder.hidden = !channels.some(([shown]) => shown === number);
    for (const [number, name] of channels.filter(([number]) => !this.#plots.has(number))) {
      const chart = element("div", { className: "chart", role: "group", ariaLabel: `${name} over time. The arrows move it, and + and - zoom.` });
      const holder = element("div", {}, element("h3", {}, name), chart);
      const readings = new Table("time", "value");
      this.#plots.set(number, { holder, readings });
      document.getElementById("plots").append(holder);
      await timeChart(chart, this.view, (figure) => {
        figure.vstrip({ x0: field("since"), x1: field("until"), source: this.#named.source(), fill_color: field("colour"), fill_alpha: 0.14, line_color: null });
        const line = figure.step({ x: field("time"), y: field("value"), source: readings.source(), mode: "after", line_color: colour("text"), line_width: 1.2 });
        figure.y_range.renderers = [line];
        this.#drawChosen(figure);
      }, { onSelect: this.onSelect, height: channels.length > 1 ? 140 : 240 });
    }
  }

  showReadings({ times, values }) {
    for (const [number, column] of Object.entries(values)) {
      this.#plots.get(Number(number)).readings.data = { time: times, value: column.map((value) => value ?? NaN) };
    }
  }

  /** `parts` are [since, until, name]. */
  async showNamed(names, parts) {
    this.#names = names;
    const lanes = document.getElementById("lanes"), count = names.length + 1;
    lanes.hidden = !names.length;
    lanes.querySelector("ol").replaceChildren(...[...names, "(unknown)"].map((name) => element("li", { title: name }, name)));
    this.#named.data = this.#boxes(parts.map(([since, until, name]) => [name, since, until]), 0.1);
    if (!names.length) return;
    this.#lanes ??= timeChart(lanes.querySelector(".chart"), this.view, (figure) => {
      const box = { left: field("since"), right: field("until"), top: field("top"), bottom: field("bottom") };
      figure.yaxis.visible = figure.ygrid.visible = false;
      figure.quad({ ...box, source: this.#named.source(), fill_color: field("colour"), fill_alpha: 0.14, line_color: colour("text") });
      figure.quad({ ...box, source: this.#told.source(), fill_color: field("colour"), line_color: field("colour") });
      this.#drawChosen(figure);
    }, { onSelect: this.onSelect, y_range: new Bokeh.Range1d({ start: count, end: 0 }), min_border_top: TOP, min_border_bottom: AXIS });
    const { figure } = await this.#lanes;
    figure.y_range.start = count;
    figure.height = count * LANE + TOP + AXIS;
  }

  /** `bars` are [state, since, until]. */
  showTold(bars) {
    this.#told.data = this.#boxes(bars.filter(([state]) => state === null || this.#names.includes(state)), 0.3);
  }

  /** The stretch in the form, or with no arguments none. */
  showChosen(since, until) {
    this.#chosen.data = since < until ? { since: [since], until: [until] } : { since: [], until: [] };
  }

  #drawChosen(figure) {
    figure.vstrip({
      x0: field("since"), x1: field("until"), source: this.#chosen.source(),
      fill_color: colour("accent"), fill_alpha: 0.15, line_color: colour("accent"), line_width: 2, line_dash: "dashed",
    });
  }

  #boxes(bars, inset) {
    const lanes = bars.map(([name]) => (name === null ? this.#names.length : this.#names.indexOf(name)));
    const colours = new Map([...this.#names, null].map((name) => [name, this.colourOf(name)]));
    return {
      since: bars.map((bar) => bar[1]), until: bars.map((bar) => bar[2]), colour: bars.map(([name]) => colours.get(name)),
      top: lanes.map((lane) => lane + inset), bottom: lanes.map((lane) => lane + 1 - inset),
    };
  }
}
