// Keeps a page up to date, and sends its edits.

import { ask, element, isSecondClick, toast } from "./page.js";

const EVERY = 2000, UNSEEN = 60000; // milliseconds
const PATIENCE = 30000;
const REST = 4; // times as long as an update took, so that a large site leaves its gateway in peace

/** Put each part's HTML in the element of its name. What is the same stays, and so does the focus. */
export function showParts(parts) {
  const focused = document.activeElement;
  for (const [id, html] of Object.entries(parts)) {
    patch(document.getElementById(id), element("template", { innerHTML: html }).content);
  }
  if (focused && !focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
}

function patch(old, wanted) {
  const fresh = [...wanted.childNodes];
  while (old.childNodes.length > fresh.length) old.lastChild.remove();
  fresh.forEach((node, i) => {
    const mine = old.childNodes[i];
    if (!mine) old.append(node);
    else if (mine.isEqualNode(node)) return;
    else if (mine.hasChildNodes() && isSameTag(mine, node)) patch(mine, node);
    else mine.replaceWith(node);
  });
}

function isSameTag(mine, node) {
  if (mine.open && node.nodeName === "DETAILS") node.open = true;
  return mine.cloneNode().isEqualNode(node.cloneNode());
}

/** Call `update(signal)` again and again, and say so if it fails. Returns a function to do it now. */
export function keepFresh(update) {
  const lost = document.getElementById("lost");
  let timer, running, updated = new Date();

  async function refresh() {
    clearTimeout(timer);
    running?.abort();
    const own = (running = new AbortController()), began = performance.now();
    try {
      await update(AbortSignal.any([own.signal, AbortSignal.timeout(PATIENCE)]));
      [lost.hidden, updated] = [true, new Date()];
    } catch (error) {
      if (own.signal.aborted) return;
      const text = `Not up to date since ${updated.toLocaleTimeString()}. ${error.message}`;
      if (lost.textContent !== text) lost.textContent = text;
      lost.hidden = false;
    }
    const rest = Math.max(document.hidden ? UNSEEN : EVERY, REST * (performance.now() - began));
    if (!own.signal.aborted) timer = setTimeout(refresh, rest);
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  timer = setTimeout(refresh, EVERY / 4);
  return refresh;
}

/** Send an edit, say what it did, and offer to undo it. `busy` waits meanwhile. */
export async function edit(path, form, busy, refresh) {
  if (busy.ariaBusy) return;
  busy.ariaBusy = "true";
  let done;
  try {
    done = await ask(path, { body: form });
  } finally {
    busy.ariaBusy = null;
  }
  busy.closest("dialog")?.close();
  const undo = element("button", { className: "small" }, "Undo");
  undo.onclick = (event) => isSecondClick(event) || editAtOnce(path, done.undo, undo, refresh);
  toast(done.message, "good", ...(done.undo ? [undo] : []));
  await refresh();
  if (document.activeElement !== document.body) return;
  // Its button has gone. The next Tab then reaches Undo.
  Object.assign(document.getElementById("toast"), { tabIndex: -1 }).focus();
}

export const editAtOnce = (...details) => edit(...details).catch((error) => toast(error.message, "bad"));
