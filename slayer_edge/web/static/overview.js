import { editAtOnce, keepFresh, showParts } from "./live.js";
import { ask, isSecondClick } from "./page.js";

const TYPING = 150; // milliseconds
const search = document.querySelector("#search [name=q]");
let typing;

const refresh = keepFresh(async (signal) => {
  const query = Object.fromEntries(new URLSearchParams(location.search));
  showParts((await ask("/parts", { query, signal })).parts);
  const alarms = document.querySelector("#show-alarm.bad strong")?.textContent;
  document.title = `${alarms ? `(${alarms}) ` : ""}Sensors · slayer-edge`;
});

function find() {
  const url = new URL(location);
  url.searchParams.set("q", search.value);
  url.searchParams.delete("page");
  history.replaceState(null, "", url);
  refresh();
}

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(find, TYPING);
});
search.form.addEventListener("submit", (event) => {
  event.preventDefault();
  find();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.select();
  search.focus();
});
addEventListener("click", (event) => {
  const button = event.target.closest("[data-form]");
  if (button && !isSecondClick(event)) editAtOnce(button.dataset.to, JSON.parse(button.dataset.form), button, refresh);
});
