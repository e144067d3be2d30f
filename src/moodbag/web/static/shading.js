// An explanation as shaded words.

import { commas, element, model, readable, signed } from "./page.js";

const SHADED = 500; // a browser takes many seconds to lay out tens of thousands of marks
const LETTERS = "its letters"; // the only feature of a word that is known just by its character n-grams

/** The one class that gains what `label` loses, if there is one. */
const rivalOf = (label) => (model.exclusive && model.labels.length === 2 ? model.labels.find((x) => x !== label) : null);

/** Words for a label have its colour. Words against it are underlined, and have its rival's colour. */
function mark(text, strength, label, hues, title = "") {
  const hue = hues.get(strength > 0 ? label : rivalOf(label)) ?? "transparent";
  const style = { "--hue": hue, "--strength": Math.abs(strength) };
  return element("mark", { className: strength > 0 ? "for" : "against", title, style }, text);
}

/** The share that is shaded in full. The bias counts, so a word that hardly mattered stays pale. */
const scaleOf = ({ words, bias }) => words.reduce((most, { share }) => Math.max(most, Math.abs(share)), Math.abs(bias));

/** The text, with each word shaded by its share. */
export function highlighted({ text, label, words, bias }, hues) {
  const letters = Array.from(text); // places count code points
  const piece = (start, end) => readable(letters.slice(start, end).join(""));
  const shaded = words.filter(({ share }) => share).sort((a, b) => Math.abs(b.share) - Math.abs(a.share)).slice(0, SHADED);
  const scale = scaleOf({ words, bias });
  const pieces = new DocumentFragment();
  let at = 0;
  for (const { start, end, share, features } of shaded.sort((a, b) => a.start - b.start)) {
    if (start < at) continue;
    const title = `${signed(share)}: ${features.join(", ")}`;
    pieces.append(piece(at, start), mark(piece(start, end), share / scale, label, hues, title));
    at = end;
  }
  pieces.append(piece(at));
  return pieces;
}

/** What the shading means, or that the model knows no word of the text. */
export function shadingKey({ label, words, bias }, hues) {
  if (!words.some(({ features }) => features.length)) return ["The model knows no word of this text, so the answer is only its bias."];
  const isKnown = ({ text, features }) => /[\p{L}\p{N}\p{So}]/u.test(text) && features.some((name) => name !== LETTERS);
  const isGuess = !words.some(isKnown) && words.some(({ text }) => /\p{L}{2}/u.test(text));
  const rival = rivalOf(label);
  return [
    isGuess ? "The model knows no word of this text, so it goes by letters and punctuation. " : "",
    "Words ",
    mark(`for ${label}`, 0.7, label, hues),
    " and ",
    mark(rival ? `for ${rival}` : "against it", -0.7, label, hues),
    words.filter(({ share }) => share).length > SHADED ? `. Only the ${commas(SHADED)} strongest are shaded.` : ".",
    " Before any word, the ",
    mark(`bias is ${signed(bias)}`, bias && bias / scaleOf({ words, bias }), label, hues),
    ".",
  ];
}
