import {
  $, GREY, asking, bar, call, colours, commas, element, highlighted, model, percent, say, showBars,
} from "./page.js";

const CHARTED = 8;
const posts = (count) => `${commas(count)} ${count === 1 ? "post" : "posts"}`;
const dot = (hue) => element("span", { className: "dot", style: { "--hue": hue } });

const search = asking("/search", ({ matches, classes, timeline }, { query }) => {
  const ranked = classes.map((found, column) => ({ ...found, column }));
  // A few classes keep their place and colour from one query to the next.
  if (ranked.length > CHARTED) ranked.sort((a, b) => b.count - a.count);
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
  showBars(bars, CHARTED);

  const present = ranked.filter(({ count }) => count);
  $("course").hidden = !timeline || !present.length;
  if (timeline) showCourse(timeline, present, hues);
  $("strongest").replaceChildren(
    ...present.map(({ label, strongest }) =>
      element(
        "section",
        {},
        element("h2", {}, dot(hues.get(label)), label),
        element("p", {}, "The strongest posts."),
        ...strongest.map((post) => shownPost(post, label, query)),
      ),
    ),
  );
});

function showCourse({ step, starts, posts: sizes, counts }, classes, hues) {
  const series = classes.slice(0, CHARTED).map(({ label, column }) => ({ label, hue: hues.get(label), of: [column] }));
  const others = classes.slice(CHARTED).map(({ column }) => column);
  if (others.length) series.push({ label: `${others.length} more`, hue: GREY, of: others });
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const top = Math.max(1, ...counts.map(sum));
  const length = { month: 7, year: 4, century: 4, day: 10, week: 10 }[step] ?? 16;
  const when = (start) => start.slice(0, length).replace("T", " ");

  const periods = counts.map((row, period) => {
    const heights = series.map(({ of }) => sum(of.map((column) => row[column])));
    const lines = series.map(({ label }, at) => `${label}: ${commas(heights[at])}`);
    const parts = series.map(({ hue }, at) => element("i", { style: { "--hue": hue, "--to": percent(heights[at] / top) } }));
    return element("div", { title: [`${when(starts[period])}, ${posts(sizes[period])}`, ...lines].join("\n") }, ...parts);
  });
  $("periods").replaceChildren(...periods);
  $("step").textContent = `${model.exclusive ? "Posts" : "Labels"} per ${step}, of ${posts(sum(sizes))} with a date (UTC).`;
  $("scale").replaceChildren(element("span", {}, commas(top)), element("span", {}, "0"));
  $("span").replaceChildren(...[starts[0], starts.at(-1)].map((start) => element("span", {}, when(start))));
  $("legend").replaceChildren(...series.map(({ label, hue }) => element("span", {}, dot(hue), label)));
}

function shownPost({ text, probability, date }, label, query) {
  const words = element("p", { dir: "auto" }, text);
  const onclick = () =>
    call("/explain", { text, label, query }).then(
      (explanation) => words.replaceChildren(highlighted(explanation)),
      (error) => say(error.message),
    );
  const facts = [percent(probability), date?.slice(0, 10)].filter(Boolean).join(" · ");
  const why = element("button", { className: "link", onclick }, "Why?");
  return element("div", { className: "post" }, words, element("small", {}, `${facts} ·`, why));
}

function follow() {
  const query = new URLSearchParams(location.search).get("q");
  if (query !== null) $("query").value = query;
  search(query === null ? null : { query });
}

document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  history.pushState(null, "", `?${new URLSearchParams({ q: $("query").value })}`);
  follow();
};
onpopstate = follow;
follow();
