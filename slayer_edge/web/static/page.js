// What every page shares: talking to the server, making elements, and messages.

const KEY = new URLSearchParams(location.search).get("key");

/** A path on this server, with the secret and any other `query`. */
export function address(path, query = {}) {
  const url = new URL(path, location.origin);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  if (KEY) url.searchParams.set("key", KEY);
  return url;
}

/** The server's JSON. With a `body` it is a POST. An Error's message is fit to show. */
export async function ask(path, { query, body, signal } = {}) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(address(path, query), { headers, signal, ...post });
    reply = await response.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("slayer-edge does not answer. If it has stopped, start it again, and open the address that it prints.");
  }
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** By the second click of two, a list may have moved another row's button under the pointer. */
export const isSecondClick = (event) => event.detail > 1;

/** A new element. Strings among its children stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Show a message until it is closed or replaced. `tone` is good, warn or bad. */
export function toast(message, tone = "good", ...buttons) {
  const holder = document.getElementById("toast");
  const close = element("button", { className: "small", onclick: () => holder.replaceChildren() }, "Close");
  holder.replaceChildren(element("div", { className: `notice ${tone}` }, element("span", {}, message), ...buttons, close));
}
