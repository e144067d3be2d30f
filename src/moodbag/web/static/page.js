// What the pages share. Strings reach the document only as text nodes, never as markup.

export const model = JSON.parse(document.body.dataset.model);
export const $ = (id) => document.getElementById(id);
export const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
export const commas = (number) => number.toLocaleString("en");
export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  made.append(...children);
  return made;
}

// A strict pattern, as in text/markup.py, so the parser never sees markup.
const ENTITY = /&(?:amp;)?(#\d{1,7}|#x[\da-f]{1,6}|[a-z][a-z\d]{1,31});/gi;
const decoded = new Map();

/** A post as the tokenizer reads it: `it&#39;s` is `it's`. */
export function readable(text) {
  return text.replace(ENTITY, (_, name) => {
    if (!decoded.has(name)) {
      // In an attribute, an unknown name stays as it is.
      decoded.set(name, new DOMParser().parseFromString(`<p title="&${name};">`, "text/html").body.firstChild.title);
    }
    return decoded.get(name);
  });
}

/** Shows a message over the top of the window, wherever the page is scrolled to. Null removes it. */
export function say(message) {
  $("message").textContent = message ?? "";
  $("message").hidden = $("alert").hidden = !message;
}
$("dismiss").onclick = () => say(null);

const SLOW_SECONDS = 3;
const SLOW = "The server does not answer yet. Still waiting…";

/** The reply's status and JSON. Without `seconds`, it waits as long as the server takes. */
export async function send(path, body, seconds) {
  const options = body === undefined ? {} : { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const slow = setTimeout(say, 1000 * SLOW_SECONDS, SLOW);
  try {
    const reply = await fetch(path, { ...options, signal: seconds && AbortSignal.timeout(1000 * seconds) });
    const isJson = reply.headers.get("Content-Type")?.includes("json");
    const content = isJson ? await reply.json() : { detail: `The server failed (${reply.status}).` };
    return { ok: reply.ok && isJson, status: reply.status, content };
  } catch {
    throw new Error("The server does not answer, so your last step is not confirmed. Start the server again, and repeat it.");
  } finally {
    clearTimeout(slow);
    if ($("message").textContent === SLOW) say(null);
  }
}

export async function call(path, body, seconds) {
  const { ok, status, content } = await send(path, JSON.stringify(body), seconds);
  if (ok) return content;
  throw Object.assign(new Error(content.detail), { status });
}

/** A function that calls `ask` and shows the reply, unless it was called again meanwhile. No body clears the result. */
export function asking(ask, show) {
  let latest = 0;
  return async (body) => {
    const mine = ++latest;
    $("result").ariaBusy = "true";
    const reply = body && (await ask(body).catch((error) => error));
    if (mine !== latest) return;
    const failed = reply instanceof Error;
    say(failed ? reply.message : null);
    $("result").ariaBusy = "false";
    $("result").hidden = failed || !reply;
    if (reply && !failed) show(reply, body);
  };
}

const palette = JSON.parse(document.body.dataset.palette);
const SENTIMENT_HUES = new Map(palette.sentiments);
export const GREY = palette.grey;
export const COLOURED = palette.hues.length;

/** Each label's colour, the same on every page. With more labels than colours, the first of `ranked` get them. */
export function colours(ranked) {
  const labels = model.labels.length > COLOURED ? ranked : model.labels;
  const meant = labels.map((label) => SENTIMENT_HUES.get(label.toLowerCase()));
  const free = palette.hues.filter((hue) => !meant.includes(hue));
  return new Map(labels.map((label, at) => [label, meant[at] ?? free.shift() ?? GREY]));
}

export function bar(tag, label, fraction, hue, properties = {}) {
  const track = element("span", { className: "track", style: { "--to": percent(fraction), "--hue": hue } });
  return element(tag, properties, element("span", {}, label), track, element("span", {}, percent(fraction)));
}

/** The first few bars, and the rest folded away. */
export function showBars(bars, shown) {
  $("bars").classList.toggle("long-names", model.labels.some((label) => label.length > 16));
  if (bars.length <= shown + 2) return $("bars").replaceChildren(...bars);
  const more = element(
    "details",
    { open: $("bars").querySelector("details")?.open ?? false },
    element("summary", {}, `${bars.length - shown} more`),
    element("div", { className: "bars" }, ...bars.slice(shown)),
  );
  $("bars").replaceChildren(...bars.slice(0, shown), more);
}
