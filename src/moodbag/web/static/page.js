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

export function say(message) {
  $("message").textContent = message ?? "";
  $("message").hidden = !message;
}

export async function send(path, body) {
  const options = body === undefined ? {} : { method: "POST", headers: { "Content-Type": "application/json" }, body };
  try {
    return await fetch(path, options);
  } catch {
    throw new Error("The server does not answer. Start it again, and repeat your last step.");
  }
}

export async function call(path, body) {
  const reply = await send(path, JSON.stringify(body));
  if (reply.ok) return reply.json();
  const fault = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(fault.detail ?? `The server failed (${reply.status}).`), { status: reply.status });
}

/** A function that asks `path` and shows the reply, unless it was called again meanwhile. No body clears it. */
export function asking(path, show) {
  let latest = 0;
  return async (body) => {
    const mine = ++latest;
    $("result").ariaBusy = "true";
    const reply = body && (await call(path, body).catch((error) => error));
    if (mine !== latest) return;
    const failed = reply instanceof Error;
    say(failed ? reply.message : null);
    $("result").ariaBusy = "false";
    $("result").hidden = failed || !reply;
    if (reply && !failed) show(reply, body);
  };
}

export const PALETTE = ["#2f7fd0", "#e26e2c", "#2e9e77", "#9467c9", "#d4a514", "#d4568f", "#31a9bf", "#8a6b4a"];
export const GREY = "#9aa1ad";
const MEANT = new Map([["positive", PALETTE[0]], ["negative", PALETTE[1]], ["neutral", GREY]]);

/** A colour for each of these labels while the palette lasts, then grey. */
export function colours(labels) {
  const meant = labels.map((label) => MEANT.get(label.toLowerCase()));
  const free = PALETTE.filter((hue) => !meant.includes(hue));
  return new Map(labels.map((label, at) => [label, meant[at] ?? free.shift() ?? GREY]));
}

export function bar(tag, label, fraction, hue, properties = {}) {
  const track = element("span", { className: "track", style: { "--to": percent(fraction), "--hue": hue } });
  const name = element("span", { title: label }, label);
  return element(tag, properties, name, track, element("span", {}, percent(fraction)));
}

/** The first few bars, and the rest folded away. */
export function showBars(bars, shown) {
  if (bars.length <= shown + 2) return $("bars").replaceChildren(...bars);
  const more = element(
    "details",
    { open: $("bars").querySelector("details")?.open ?? false },
    element("summary", {}, `${bars.length - shown} more`),
    element("div", { className: "bars" }, ...bars.slice(shown)),
  );
  $("bars").replaceChildren(...bars.slice(0, shown), more);
}

/** An explanation's text, each word shaded by its share. */
export function highlighted({ text, words }) {
  const letters = Array.from(text); // places count code points
  const largest = words.reduce((most, word) => Math.max(most, Math.abs(word.share)), 1e-9);
  const pieces = new DocumentFragment();
  let at = 0;
  for (const { start, end, share, features } of words) {
    if (start < at || !share) continue;
    const properties = {
      className: share > 0 ? "for" : "against",
      title: `${signed(share)}: ${features.join(", ")}`,
      style: { "--strength": (0.55 * Math.abs(share)) / largest },
    };
    pieces.append(letters.slice(at, start).join(""), element("mark", properties, letters.slice(start, end).join("")));
    at = end;
  }
  pieces.append(letters.slice(at).join(""));
  return pieces;
}
