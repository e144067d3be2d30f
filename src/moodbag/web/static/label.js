import { $, call, commas, element, model, readable, say } from "./page.js";

const KEYS = [..."1234567890abcdefghijklmnopqrtvwxyz"]; // S skips and U undoes
const PATIENCE_SECONDS = 10;
const DOUBLE_PRESS_MS = 500;
const ticked = new Set();
let state;
let busy = false;
let previous = {}; // the last button that was pressed, with which key, and when

const choices = model.labels.map((label, at) =>
  element("button", { value: label }, KEYS[at] ? element("kbd", {}, KEYS[at].toUpperCase()) : "", ` ${label}`),
);
const signs = [...document.querySelectorAll(".more")].map((sign) => ({
  sign,
  pane: sign.parentElement.firstElementChild,
  isAbove: sign.matches(".above"),
}));
const isTick = (button) => !model.exclusive && choices.includes(button);
const named = (labels) => labels.join(", ") || "none applies";

function show(next, labels) {
  state = next;
  const { post, last, labelled, skipped, total } = state;
  Object.assign($("progress"), { max: total, value: labelled + skipped });
  $("tally").textContent = `${commas(labelled)} of ${commas(total)} labelled${skipped ? `, ${commas(skipped)} skipped` : ""}`;
  $("topic").textContent = post?.query ? `Topic: ${readable(post.query)}` : "";
  $("post").textContent = readable(post?.text ?? "");
  $("post").parentElement.scrollTop = 0;
  $("done").hidden = Boolean(post);
  $("outcome").textContent = skipped
    ? `${commas(skipped)} ${skipped === 1 ? "post was" : "posts were"} skipped`
    : "Every post has an answer";
  $("revisit").hidden = !skipped;
  for (const button of [...choices, ...document.querySelectorAll("#confirm, #skip")]) button.disabled = !post;
  $("undo").disabled = !last;
  $("last").textContent = last ? `Last: ${last.labels ? named(last.labels) : "skipped"}` : "";
  ticked.clear();
  labels?.forEach((label) => ticked.add(label));
  showTicks();
  showMore();
}

function showTicks() {
  if (model.exclusive) return;
  for (const button of choices) button.ariaPressed = String(ticked.has(button.value));
  $("saves").textContent = ticked.size ? "Save" : "None applies";
  const target = enterTarget();
  if (!target.contains($("enter"))) target.prepend($("enter"));
}

/** With several labels, Enter presses the button that has the keyboard's focus, unless that loses a tick. Else it saves. */
function enterTarget() {
  const focused = document.querySelector(".sheet button:focus-visible:enabled");
  const losesTick = isTick(focused) ? ticked.has(focused.value) : ticked.size;
  return focused && !losesTick ? focused : $("confirm");
}

/** Phones draw no scroll bar, so a sign says where a pane holds more. */
function showMore() {
  for (const { sign, pane, isAbove } of signs) {
    const outOfSight = isAbove ? pane.scrollTop : pane.scrollHeight - pane.scrollTop - pane.clientHeight;
    sign.hidden = outOfSight < 14; // pixels of padding
  }
}

/** Sends an answer or an undo. The next post shows only once the server has confirmed it. */
async function step(path, body, labels) {
  busy = true;
  try {
    show(await call(path, body, PATIENCE_SECONDS), labels);
    say(null);
  } catch (error) {
    // Another tab has changed something. The ticks stay if the post does.
    const now = error.status === 409 && (await call("/state", undefined, PATIENCE_SECONDS).catch(() => null));
    if (now) show(now, now.post?.id === state.post?.id ? [...ticked] : []);
    say(error.message);
  } finally {
    busy = false;
  }
}

/** People click and hit Enter twice by habit. A label's own key twice is two quick answers. */
function isDoublePress(button, { key, detail: clicks }) {
  if (isTick(button) || (key && key !== "Enter")) return false;
  const isSame = button === previous.button && key === previous.key;
  return clicks > 1 || (isSame && performance.now() - previous.time < DOUBLE_PRESS_MS);
}

function press(button, event) {
  if (!state || button.disabled) return;
  const isTooSoon = busy || isDoublePress(button, event); // it would answer a post that nobody has read
  $("ignored").textContent = isTooSoon ? "Ignored a press that came too soon." : "";
  if (isTooSoon) return;
  previous = { button, key: event.key, time: performance.now() };

  const answer = (labels) => step("/answer", { id: state.post.id, labels });
  if (button.id === "undo") step("/undo", state.last, state.last.labels);
  else if (button.id === "revisit") step("/revisit", {});
  else if (button.id === "skip") answer(null);
  else if (button.id === "confirm") answer([...ticked]);
  else if (model.exclusive) answer([button.value]);
  else {
    if (!ticked.delete(button.value)) ticked.add(button.value);
    button.scrollIntoView({ block: "nearest" });
    showTicks();
  }
}

/** The digit or Latin letter of a key. AZERTY's digits need Shift, and Russian has no Latin letters. */
function keyName({ key, code }) {
  if (/^[a-z\d]$/i.test(key)) return key.toLowerCase();
  const place = /^Digit(\d)$/.exec(code) ?? (/^[\p{L}\p{M}]+$/u.test(key) ? /^Key([A-Z])$/.exec(code) : null);
  return place?.[1].toLowerCase();
}

function buttonFor(event) {
  if (event.key === "Enter") {
    return model.exclusive || event.target.id === "dismiss" ? event.target.closest(".sheet button") : enterTarget();
  }
  const key = keyName(event);
  return { s: $("skip"), u: $("undo") }[key] ?? choices[KEYS.indexOf(key)];
}

onkeydown = (event) => {
  const button = !(event.ctrlKey || event.metaKey || event.altKey) && buttonFor(event);
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) press(button, event);
};

onclick = (event) => {
  const button = event.target.closest(".sheet button");
  if (!button) return;
  if (event.detail) button.blur(); // after a real click, or Enter would press it again
  press(button, event);
};

$("choices").append(...choices);
for (const { sign, pane, isAbove } of signs) sign.onclick = () => pane.scrollBy(0, (isAbove ? -0.6 : 0.6) * pane.clientHeight);
for (const type of ["focusin", "focusout"]) addEventListener(type, showTicks);
for (const type of ["scroll", "resize"]) addEventListener(type, showMore, true);

await step("/state");
for (const { text, query, labels } of state?.examples ?? []) {
  $("examples").hidden = false;
  const topic = query ? element("small", {}, ` Topic: ${readable(query)}`) : "";
  const words = element("p", { dir: "auto" }, readable(text));
  $("examples").append(element("div", { className: "post" }, words, element("b", {}, named(labels)), topic));
}
