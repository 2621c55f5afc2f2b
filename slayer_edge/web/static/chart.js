// Charts over time, drawn by BokehJS. A template that uses them sets `has_charts`.

import { ticks } from "./time.js";

const MARGIN = 84; // the same for all, so that charts above one another line up
const TICK_WIDTH = 75;
const SERIES = 6;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const seriesColour = (index) => colour(`series-${index % SERIES}`);

/** The stretch of time in view, in seconds. Charts that share one move together. */
export class View {
  constructor(since, until, { shortest = 10, longest = 20 * 365 * 86400 } = {}) {
    this.range = new Bokeh.Range1d({ start: since, end: until, min_interval: shortest, max_interval: longest });
  }

  get since() { return this.range.start; }
  get until() { return this.range.end; }
  get span() { return this.until - this.since; }

  show(since, until) { this.range.setv({ start: since, end: until }); }
  pan(share) { this.show(this.since + share * this.span, this.until + share * this.span); }

  zoom(factor, centre = (this.since + this.until) / 2) {
    const span = Math.min(Math.max(this.span * factor, this.range.min_interval), this.range.max_interval);
    const since = centre - ((centre - this.since) * span) / this.span;
    this.show(since, since + span);
  }

  onChange(listener) { this.range.change.connect(listener); }

  /** A range for one chart, as Bokeh lets charts that are shown apart share none. */
  linkedRange() {
    const own = new Bokeh.Range1d({ start: this.since, end: this.until });
    this.onChange(() => own.setv({ start: this.since, end: this.until }));
    own.change.connect(() => this.show(own.start, own.end));
    return own;
  }
}

/**
 * Put a chart in `holder`. `draw(figure)` adds its glyphs, with x in seconds.
 *
 * A drag pans, or with `onSelect(since, until)` selects. Ctrl and the wheel zoom.
 * With the focus on it, the arrows pan and + and - zoom. Other `options` go to Bokeh's figure.
 */
export async function timeChart(holder, view, draw, { onSelect, ...options } = {}) {
  const figure = Bokeh.Plotting.figure({
    x_range: view.linkedRange(), height: 200, sizing_mode: "stretch_width", tools: [], toolbar_location: null,
    min_border_left: MARGIN, min_border_right: 24, outline_line_color: null,
    background_fill_color: null, border_fill_color: null, ...options,
  });
  const drag = onSelect ? selectTool(figure, onSelect) : new Bokeh.PanTool({ dimensions: "width" });
  figure.add_tools(drag);
  figure.toolbar.active_drag = drag;
  const ticker = new Bokeh.FixedTicker({ ticks: [] });
  figure.xaxis.ticker = figure.xgrid.ticker = ticker;
  const retick = () => {
    const labels = ticks(view.since, view.until, Math.max(3, (holder.clientWidth - MARGIN) / TICK_WIDTH));
    figure.xaxis.major_label_overrides = labels;
    ticker.ticks = [...labels.keys()];
  };
  retick();
  view.onChange(retick);
  addEventListener("resize", retick);
  paint(figure);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paint(figure));
  draw(figure);
  const shown = await Bokeh.Plotting.show(figure, holder);
  const timeAt = (x) => shown.frame.x_scale.invert(x - holder.getBoundingClientRect().left);
  shown.canvas_view.events_el.style.touchAction = "pan-y"; // or a finger could not scroll past it
  steer(holder, view, timeAt);
  return { figure, timeAt };
}

function selectTool(figure, onSelect) {
  const tool = new Bokeh.BoxSelectTool({ dimensions: "width", renderers: [] });
  tool.overlay.setv({ fill_color: colour("accent"), fill_alpha: 0.2, line_color: colour("accent") });
  figure.on_event("selectiongeometry", ({ geometry: { x0, x1 }, final }) => {
    if (final && x0 !== x1) onSelect(Math.min(x0, x1), Math.max(x0, x1));
  });
  return tool;
}

function paint(figure) {
  for (const axis of [...figure.xaxes, ...figure.yaxes]) {
    axis.setv({
      axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null,
      major_label_text_color: colour("muted"), major_label_text_font: "system-ui", major_label_text_font_size: "12px",
    });
  }
  figure.grid.grid_line_color = colour("line");
}

function steer(holder, view, timeAt) {
  const keys = {
    ArrowLeft: () => view.pan(-0.25), ArrowRight: () => view.pan(0.25),
    "+": () => view.zoom(0.5), "=": () => view.zoom(0.5), "-": () => view.zoom(2),
  };
  holder.tabIndex = 0;
  holder.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  // The wheel alone scrolls the page. A pinch on a touchpad comes as Ctrl and the wheel.
  holder.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 100), timeAt(event.clientX));
  }, { passive: false, capture: true });
}
