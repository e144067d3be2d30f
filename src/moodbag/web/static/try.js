import { $, GREY, PALETTE, asking, bar, element, highlighted, showBars, signed } from "./page.js";

const explain = asking("/explain", (explanation, asked) => {
  const { prediction, words } = explanation;
  const chosen = prediction.labels ?? [prediction.label];
  const ranked = Object.entries(prediction.probabilities).sort(
    ([a, p], [b, q]) => chosen.includes(b) - chosen.includes(a) || q - p,
  );
  const bars = ranked.map(([label, probability]) =>
    bar("button", label, probability, chosen.includes(label) ? PALETTE[0] : GREY, {
      className: chosen.includes(label) ? "chosen" : "",
      ariaPressed: String(label === explanation.label),
      onclick: () => explain({ ...asked, label }),
    }),
  );
  const hadFocus = $("bars").contains(document.activeElement);
  showBars(bars, Math.max(6, chosen.length));
  if (hadFocus) $("bars").querySelector("[aria-pressed=true]").focus();
  $("answer").textContent = ranked.slice(0, chosen.length).map(([label]) => label).join(", ") || "No label applies";
  $("why").textContent = `Why ${chosen.includes(explanation.label) ? "" : "not "}${explanation.label}`;
  $("words").replaceChildren(highlighted(explanation));

  const strongest = words.filter((word) => word.share).sort((a, b) => Math.abs(b.share) - Math.abs(a.share));
  const rest = strongest.splice(5).reduce((sum, word) => sum + word.share, 0);
  const row = (name, share) => element("tr", {}, element("td", {}, name), element("td", {}, signed(share)));
  $("shares").tBodies[0].replaceChildren(
    ...strongest.map((word) => row(word.text, word.share)),
    row(element("span", { className: "soft" }, rest ? "other words and bias" : "bias"), rest + explanation.bias),
  );
});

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
classify();
