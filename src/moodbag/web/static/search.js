import { dot, posts, showCourse } from "./course.js";
import {
  $, COLOURED, asking, bar, call, colours, commas, element, model, percent, readable, say, showBars,
} from "./page.js";
import { highlighted, shadingKey } from "./shading.js";

const FILTERS = new Map(model.filters); // each column's values
const search = asking((body) => call("/search", body), showFound);

function showFound({ matches, classes, timeline, undated, topic }, { query, column, value }) {
  const ranked = classes.map((found, column) => ({ ...found, column }));
  // A few classes keep their place from one query to the next.
  if (ranked.length > COLOURED) ranked.sort((a, b) => b.count - a.count);
  const hues = colours(ranked.map(({ label }) => label));

  const matching = `${posts(matches)} ${matches === 1 ? "matches" : "match"} “${query}”`;
  const where = value ? ` where ${column} is ${value}` : "";
  $("count").textContent = (query.trim() ? matching : `All ${posts(matches)}`) + where;
  $("about").textContent = "The model's answers, which can be far from the true shares.";
  if (!matches) $("about").textContent = "Try fewer or other words.";
  const bars = (matches ? ranked : []).map(({ label, count }) => {
    const row = bar("div", label, count / matches, hues.get(label));
    row.append(element("small", {}, commas(count)));
    return row;
  });
  showBars(bars, COLOURED);

  const present = ranked.filter(({ count }) => count);
  $("course").hidden = !present.length;
  showCourse(timeline, matches, undated, present, hues);
  $("strongest").replaceChildren(
    ...present.map(({ label, strongest }) =>
      element(
        "section",
        {},
        element("h2", {}, dot(hues.get(label)), label),
        element("p", {}, "The strongest posts."),
        ...strongest.map((post) => shownPost(post, label, topic, hues)),
      ),
    ),
  );
}

function shownPost({ text, probability, date }, label, topic, hues) {
  const words = element("p", { dir: "auto" }, readable(text));
  const key = element("div", { className: "hint", hidden: true, ariaLive: "polite" });
  async function onclick() {
    try {
      const explanation = await call("/explain", { text, label, query: topic || null });
      words.replaceChildren(highlighted(explanation, hues));
      key.hidden = false;
      key.replaceChildren(...shadingKey(explanation, hues));
      say(null);
    } catch (error) {
      say(error.message);
    }
  }
  const facts = [percent(probability) + (model.vote_shares ? " of the votes" : ""), date?.slice(0, 10)].filter(Boolean).join(" · ");
  const why = element("button", { className: "link", onclick }, "Why?");
  return element("div", { className: "post" }, words, element("small", {}, `${facts} ·`, why), key);
}

/** Offers a column's values, and picks one. The empty value filters nothing. */
function showFilter(column, value) {
  const values = FILTERS.get(column) ?? [];
  $("column").value = column;
  $("value").replaceChildren(new Option("anything", ""), ...values.map((name) => new Option(name, name)));
  $("value").value = values.includes(value) ? value : "";
}

const filter = () => ($("value").value ? { column: $("column").value, value: $("value").value } : {});

/** The address holds the query and the filter, so Back and a link restore the form and the result together. */
function follow() {
  const asked = new URLSearchParams(location.search);
  $("query").value = asked.get("q") ?? "";
  showFilter(FILTERS.has(asked.get("column")) ? asked.get("column") : $("column").value, asked.get("value"));
  search(asked.has("q") ? { query: asked.get("q"), ...filter() } : null);
}

function submit(event) {
  event.preventDefault();
  const address = `?${new URLSearchParams({ q: $("query").value, ...filter() })}`;
  if (address !== location.search) history.pushState(null, "", address);
  follow();
}

$("filter").hidden = !FILTERS.size;
$("column").replaceChildren(...[...FILTERS.keys()].map((name) => new Option(name, name)));
$("column").onchange = (event) => {
  const wasFiltered = $("value").value;
  showFilter($("column").value);
  if (wasFiltered) submit(event);
};
document.forms[0].onsubmit = $("value").onchange = submit;
onpopstate = follow;
follow();
