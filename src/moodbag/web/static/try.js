import { $, asking, bar, call, colours, commas, element, model, readable, showBars, signed } from "./page.js";
import { highlighted, shadingKey } from "./shading.js";

/** A text that is too long to explain still gets its prediction. */
async function explanationOf(asked) {
  const { text, query } = asked;
  if (text.length <= model.explainable || [...text].length <= model.explainable) return call("/explain", asked);
  const { predictions } = await call("/predict", { texts: [text], queries: [query] });
  return { prediction: predictions[0] };
}

const explain = asking(explanationOf, (explanation, asked) => {
  const { prediction, words } = explanation;
  const chosen = prediction.labels ?? [prediction.label];
  const ranked = Object.entries(prediction.probabilities).sort(
    ([a, p], [b, q]) => chosen.includes(b) - chosen.includes(a) || q - p,
  );
  const hues = colours(ranked.map(([label]) => label));
  const bars = ranked.map(([label, probability]) =>
    bar("button", label, probability, hues.get(label), {
      className: chosen.includes(label) ? "chosen" : "",
      ariaPressed: String(label === explanation.label),
      disabled: !words,
      onclick: () => explain({ ...asked, label }),
    }),
  );
  const hadFocus = $("bars").contains(document.activeElement);
  showBars(bars, Math.max(6, chosen.length));
  if (hadFocus) $("bars").querySelector("[aria-pressed=true]")?.focus();
  $("answer").textContent = ranked.slice(0, chosen.length).map(([label]) => label).join(", ") || "No label applies";
  $("advice").textContent = words
    ? "Choose one to see why."
    : `A text of over ${commas(model.explainable)} characters is not explained.`;
  $("reasons").hidden = !words;
  if (words) showReasons(explanation, chosen, hues);
});

function showReasons(explanation, chosen, hues) {
  const { label, words, bias } = explanation;
  $("why").textContent = `Why ${chosen.includes(label) ? "" : "not "}${label}`;
  $("key").replaceChildren(...shadingKey(explanation, hues));
  $("words").replaceChildren(highlighted(explanation, hues));

  const strongest = words.filter((word) => word.share).sort((a, b) => Math.abs(b.share) - Math.abs(a.share));
  const rest = strongest.splice(5).reduce((sum, word) => sum + word.share, 0);
  const row = (name, share) => element("tr", {}, element("td", {}, name), element("td", {}, signed(share)));
  $("shares").tBodies[0].replaceChildren(
    ...strongest.map((word) => row(readable(word.text), word.share)),
    row(element("span", { className: "soft" }, rest ? "other words and bias" : "bias"), rest + bias),
  );
}

let pause;
function classify() {
  clearTimeout(pause);
  const text = $("text").value;
  explain(text.trim() ? { text, query: $("query").value.trim() || null } : null);
}

const [form] = document.forms;
form.onsubmit = (event) => {
  event.preventDefault();
  classify();
};
form.oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(classify, 200);
};
// After Back, the browser puts the text into the box only once the page has loaded.
onpageshow = () => setTimeout(classify);
