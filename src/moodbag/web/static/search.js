import { dot, posts, showCourse } from "./course.js";
import {
  $, COLOURED, asking, bar, call, colours, commas, element, model, percent, readable, say, showBars,
} from "./page.js";
import { highlighted, shadingKey } from "./shading.js";

const search = asking((body) => call("/search", body), showFound);

function showFound({ matches, classes, timeline, undated, topic }, { query }) {
  const ranked = classes.map((found, column) => ({ ...found, column }));
  // A few classes keep their place from one query to the next.
  if (ranked.length > COLOURED) ranked.sort((a, b) => b.count - a.count);
  const hues = colours(ranked.map(({ label }) => label));

  const matching = `${posts(matches)} ${matches === 1 ? "matches" : "match"} “${query}”`;
  $("count").textContent = query.trim() ? matching : `All ${posts(matches)}`;
  $("about").textContent = model.exclusive ? "The split between classes." : "The share of posts with each label.";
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
  const facts = [percent(probability), date?.slice(0, 10)].filter(Boolean).join(" · ");
  const why = element("button", { className: "link", onclick }, "Why?");
  return element("div", { className: "post" }, words, element("small", {}, `${facts} ·`, why), key);
}

/** The address holds the query, so Back and a link restore the box and the result together. */
function follow() {
  const query = new URLSearchParams(location.search).get("q");
  $("query").value = query ?? "";
  search(query === null ? null : { query });
}

document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  const address = `?${new URLSearchParams({ q: $("query").value })}`;
  if (address !== location.search) history.pushState(null, "", address);
  follow();
};
onpopstate = follow;
follow();
