"use strict";
// Users' text enters the page through text nodes and properties only, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const countOf = (count, noun, plural = noun + "s") => `${number(count)} ${count === 1 ? noun : plural}`;
// What is sorted: whole photos, or the boxes that a detector drew in them.
const countOfItems = (count) => (data.hasBoxes ? countOf(count, "box", "boxes") : countOf(count, "photo"));

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const muted = (text, tag = "span") => make(tag, { className: "muted" }, text);

const nameKey = (name) => (data.keepCase ? name : name.toLowerCase());
const percent = (value) => `${Math.round(value)}%`;

function table(header, rows, className = "") {
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", { className }, line("th", header), ...rows.map((cells) => line("td", cells)));
}

// An estimate and its interval, on a scale from 0 to `most`.
function intervalBar([estimate, low, high], most) {
  const [span, dot] = [make("i"), make("b")];
  Object.assign(span.style, { left: `${100 * low / most}%`, width: `${100 * (high - low) / most}%` });
  dot.style.left = `${100 * estimate / most}%`;
  return make("div", { className: "interval" }, span, dot);
}

function eventFigures(events) {
  const counts = Object.entries(events).sort((one, other) => other[1][0] - one[1][0]);
  const most = Math.max(1, ...counts.map(([, ends]) => ends[2]));
  return make("div", { className: "card" }, table(["Class", "Independent events", "95% interval", ""],
    counts.map(([name, ends]) => [name, make("strong", {}, number(ends[0])),
      `${number(ends[1])} to ${number(ends[2])}`, intervalBar(ends, most)]), "counts"));
}

// `figures` is what Project.quality returns.
function auditFigures(figures) {
  const counted = new Map(Object.entries(figures.uncorrected));
  const { accuracy, answered, audited, passed_over: passed, outdated, provisional } = figures;
  const counts = Object.entries(figures.whole_counts).sort((one, other) => other[1][0] - one[1][0]);
  const most = Math.max(1, ...counts.map(([, ends]) => ends[2]));
  return make("div", { className: "audit-figures" },
    provisional ? make("p", { className: "problem" }, provisional) : "",
    outdated ? make("p", { className: "problem" }, make("strong", {}, "This audit is out of date. "), outdated) : "",
    make("div", { className: "card" },
      make("p", { className: "headline" }, make("strong", {}, percent(accuracy[0])),
        ` of the predictions are right (95% interval ${Math.round(accuracy[1])} to ${percent(accuracy[2])}).`),
      intervalBar(accuracy, 100),
      muted(`From ${countOf(answered, "answer")} on a random sample of ${countOf(audited, "predicted photo")}.` +
        (passed ? ` The intervals allow for any answer to the ${number(passed)} that you could not tell.` : ""), "p")),
    make("div", { className: "card" }, table(["Class", "As labelled", "Corrected", "95% interval", ""],
      counts.map(([name, ends]) => [name, number(counted.get(name) ?? 0), make("strong", {}, number(ends[0])),
        `${number(ends[1])} to ${number(ends[2])}`, intervalBar(ends, most)]), "counts")),
    figures.events ? eventFigures(figures.events) : "");
}
