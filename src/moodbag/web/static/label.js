import { $, call, commas, element, model, say } from "./page.js";

const KEYS = [..."1234567890abcdefghijklmnopqrtvwxyz"]; // S skips and U undoes
const ticked = new Set();
let state;
let busy = false;

const choices = model.labels.map((label, at) =>
  element(
    "button",
    { onclick: () => choose(label) },
    KEYS[at] ? element("kbd", {}, KEYS[at].toUpperCase()) : "",
    ` ${label}`,
  ),
);

function choose(label) {
  if (model.exclusive) return answer([label]);
  if (busy) return;
  if (!ticked.delete(label)) ticked.add(label);
  showTicks();
}

function showTicks() {
  if (model.exclusive) return;
  choices.forEach((button, at) => (button.ariaPressed = String(ticked.has(model.labels[at]))));
  $("confirm").replaceChildren(element("kbd", {}, "Enter"), ticked.size ? " Save" : " None applies");
  $("confirm").hidden = !state.post;
}

function show(next, labels) {
  state = next;
  const { post, last, labelled, skipped, total } = state;
  Object.assign($("progress"), { max: total, value: labelled + skipped });
  $("tally").textContent = `${commas(labelled)} of ${commas(total)} labelled${skipped ? `, ${commas(skipped)} skipped` : ""}`;
  $("work").hidden = $("skip").hidden = !post;
  $("done").hidden = Boolean(post);
  $("revisit").hidden = Boolean(post) || !skipped;
  $("undo").disabled = !last;
  $("last").textContent = last ? `Last: ${last.labels ? last.labels.join(", ") || "none applies" : "skipped"}` : "";
  $("post").textContent = post?.text ?? "";
  $("post").scrollTop = 0;
  $("progress").scrollIntoView({ block: "nearest" });
  $("topic").textContent = post?.query ? `Topic: ${post.query}` : "";
  ticked.clear();
  labels?.forEach((label) => ticked.add(label));
  showTicks();
}

// The next post shows only once the server has confirmed; a key pressed before then was not meant for it.
async function step(path, body, labels) {
  if (busy) return;
  busy = true;
  try {
    show(await call(path, body), labels);
    say(null);
  } catch (error) {
    say(error.message);
    if (error.status === 409) show(await call("/state"));
  } finally {
    busy = false;
  }
}

const answer = (labels) => state?.post && step("/answer", { id: state.post.id, labels });
const undo = () => state?.last && step("/undo", { id: state.last.id }, state.last.labels);

$("choices").append(...choices);
$("skip").onclick = () => answer(null);
$("undo").onclick = undo;
$("revisit").onclick = () => step("/revisit", {});
if (!model.exclusive) $("confirm").onclick = () => answer([...ticked]);
// A clicked button would keep the focus, and Enter would press it again.
onclick = (event) => event.detail && event.target.closest("button")?.blur();

onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const label = model.labels[KEYS.indexOf(key)];
  const saves = key === "enter" && !model.exclusive && !event.target.closest(".actions button");
  if (event.repeat && key === "enter") return event.preventDefault();
  if (label === undefined && !saves && key !== "s" && key !== "u") return;
  event.preventDefault();
  if (event.repeat) return;
  if (saves) answer([...ticked]);
  else if (key === "s") answer(null);
  else if (key === "u") undo();
  else choose(label);
};

await step("/state");
for (const { text, query, labels } of state?.examples ?? []) {
  $("examples").hidden = false;
  const given = element("b", {}, labels.join(", ") || "none applies");
  const topic = query ? element("small", {}, ` Topic: ${query}`) : "";
  $("examples").append(element("div", { className: "post" }, element("p", { dir: "auto" }, text), given, topic));
}
