import { $, call, commas, element, model, readable, say } from "./page.js";

const KEYS = [..."1234567890abcdefghijklmnopqrtvwxyz"]; // S skips and U undoes
const PATIENCE_SECONDS = 10;
const DOUBLE_PRESS_MS = 500;
const ticked = new Set();
let state;
let busy = false;
let previous = {}; // the last button that was pressed, and when

const choices = model.labels.map((label, at) =>
  element("button", { value: label }, KEYS[at] ? element("kbd", {}, KEYS[at].toUpperCase()) : "", ` ${label}`),
);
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

/** With several labels, Enter presses the button with the keyboard's focus, or saves if that would lose a tick. */
function enterTarget() {
  const focused = document.querySelector(".sheet button:focus-visible:enabled");
  const losesTick = isTick(focused) ? ticked.has(focused.value) : ticked.size;
  return focused && !losesTick ? focused : $("confirm");
}

/** Phones draw no scroll bar, so a pane says when it holds more. */
function showMore() {
  for (const sign of document.querySelectorAll(".more")) {
    const { scrollTop, clientHeight, scrollHeight } = sign.previousElementSibling;
    sign.hidden = scrollHeight - scrollTop - clientHeight < 14;
  }
}

// The next post shows only once the server has confirmed; a key pressed before then was not meant for it.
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
    previous = {};
  } finally {
    busy = false;
  }
}

function press(button) {
  if (busy || !state || button.disabled) return;
  // The second half of a double press would answer a post that nobody has read.
  const isDouble = button === previous.button && performance.now() - previous.time < DOUBLE_PRESS_MS;
  if (isDouble && !isTick(button) && button.id !== "undo") return;
  previous = { button, time: performance.now() };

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
  if (!event.repeat) press(button);
};

onclick = ({ target, detail: clicks }) => {
  const button = target.closest(".sheet button");
  if (!button) return;
  if (clicks) button.blur(); // or Enter would press it again
  if (clicks < 2 || isTick(button)) press(button);
};

$("choices").append(...choices);
for (const type of ["focusin", "focusout"]) addEventListener(type, showTicks);
for (const type of ["scroll", "resize"]) addEventListener(type, showMore, true);

await step("/state");
for (const { text, query, labels } of state?.examples ?? []) {
  $("examples").hidden = false;
  const topic = query ? element("small", {}, ` Topic: ${readable(query)}`) : "";
  const words = element("p", { dir: "auto" }, readable(text));
  $("examples").append(element("div", { className: "post" }, words, element("b", {}, named(labels)), topic));
}
