// The search page's chart of posts over time.

import { $, COLOURED, GREY, commas, element, model, percent } from "./page.js";

export const posts = (count) => `${commas(count)} ${count === 1 ? "post" : "posts"}`;
export const dot = (hue) => element("span", { className: "dot", style: { "--hue": hue } });
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export function showCourse(timeline, matches, undated, classes, hues) {
  $("plot").hidden = !timeline;
  $("undated").textContent = undated ? `${posts(undated)} ${undated === 1 ? "has" : "have"} no date.` : "";
  $("step").textContent = matches > undated ? "There is only one date, so there is no chart." : "";
  if (timeline) showChart(timeline, classes, hues);
}

function showChart({ step, names, posts: sizes, counts }, classes, hues) {
  const series = classes.slice(0, COLOURED).map(({ label, column }) => ({ label, hue: hues.get(label), of: [column] }));
  const others = classes.slice(COLOURED).map(({ column }) => column);
  if (others.length) series.push({ label: `${others.length} more`, hue: GREY, of: others });
  const heights = counts.map((row) => series.map(({ of }) => sum(of.map((column) => row[column]))));
  const top = Math.max(1, ...heights.map(sum));

  const part = (height, at) => element("i", { style: { "--hue": series[at].hue, "--to": percent(height / top) } });
  $("periods").replaceChildren(...heights.map((row) => element("div", {}, ...row.map(part))));
  $("step").textContent = `${model.exclusive ? "Posts" : "Labels"} per ${step}, of ${posts(sum(sizes))} with a date (UTC).`;
  $("scale").replaceChildren(element("span", {}, commas(top)), element("span", {}, "0"));
  $("span").replaceChildren(...[names[0], names.at(-1)].map((name) => element("span", {}, name)));

  pickable($("periods"), (period) => {
    const lines = series.map(({ label }, at) => `${label}: ${commas(heights[period][at])}`);
    $("period").textContent = `${names[period]}, ${posts(sizes[period])}`;
    $("legend").replaceChildren(...series.map(({ hue }, at) => element("span", {}, dot(hue), lines[at])));
    $("periods").ariaValueText = [$("period").textContent, ...lines].join(", ");
  });
}

/** Lets a finger, the mouse or the arrow keys pick one of the chart's bars. At first it is the last. */
function pickable(chart, show) {
  const last = chart.children.length - 1;
  let picked;
  function pick(period) {
    picked = Math.max(0, Math.min(period, last));
    [...chart.children].forEach((bar, at) => bar.classList.toggle("picked", at === picked));
    Object.assign(chart, { ariaValueNow: picked, ariaValueMax: last });
    show(picked);
  }
  chart.onpointerdown = chart.onpointermove = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    pick(Math.floor(((clientX - left) / width) * (last + 1)));
  };
  chart.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -last, End: last }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    pick(picked + move);
  };
  pick(last);
}
