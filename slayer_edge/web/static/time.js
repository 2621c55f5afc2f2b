// Times are seconds since 1970. They are shown in the server's zone, as the commands show them.

const CHANGES = JSON.parse(document.documentElement.dataset.zone);
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
export const MINUTE = 60, HOUR = 3600, DAY = 86400, YEAR = 365 * DAY;
const MONTH = YEAR / 12;
const STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n, n * MINUTE]),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 4, 7, 14].map((n) => n * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 240].map((n) => n * MONTH),
].sort((a, b) => a - b);

const offset = (time) => (CHANGES.findLast(([since]) => since <= time) ?? CHANGES[0])[1];
const wall = (time) => new Date((time + offset(time)) * 1000);
const fromWall = (seconds) => seconds - offset(seconds - offset(seconds));

/** As 2026-03-01T08:00:00, which a datetime-local input and the commands both take. */
export const toInput = (time) => wall(time).toISOString().slice(0, 19);
export const fromInput = (text) => fromWall(Date.parse(`${text}Z`) / 1000);

const day = (time) => `${wall(time).getUTCDate()} ${MONTHS[wall(time).getUTCMonth()]}`;

/** As 1 Mar 2026 08:00:00. */
export const spell = (time) => `${day(time)} ${wall(time).getUTCFullYear()} ${toInput(time).slice(11)}`;

/** As 45 s, 12 min or 3.5 h. */
export function howLong(seconds) {
  const [size, unit] = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${+(seconds / size).toFixed(1)} ${unit}`;
}

/** A Map of at most `most` round times between two others, to their labels. */
export function ticks(since, until, most) {
  const step = STEPS.find((step) => (until - since) / step <= most) ?? STEPS.at(-1);
  const found = new Map();
  for (let i = 0; i <= most + 1; i++) {
    const time = fromWall(roundTime(wall(since), step, i));
    if (time >= since && time <= until) found.set(time, label(time, step));
  }
  return found;
}

function roundTime(first, step, index) {
  if (step < MONTH) return (Math.floor(first / 1000 / step) + index) * step;
  const months = Math.round(step / MONTH);
  const month = (Math.floor((first.getUTCFullYear() * 12 + first.getUTCMonth()) / months) + index) * months;
  return Date.UTC(Math.floor(month / 12), month % 12) / 1000;
}

function label(time, step) {
  const date = wall(time), clock = toInput(time).slice(11);
  if (step >= MONTH) return date.getUTCMonth() ? MONTHS[date.getUTCMonth()] : `${date.getUTCFullYear()}`;
  if (clock === "00:00:00") return day(time);
  return step < MINUTE ? clock : clock.slice(0, 5);
}
