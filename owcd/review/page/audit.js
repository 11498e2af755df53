// The audit: drawing a random sample, answering it blind, and its figures.

const SIZES = [[50, "a rough check"], [100, "about ±10 points"], [400, "about ±5 points"]];

function batchName(batch) {
  const { date, photos } = app.overview.batches[batch];
  return `${countOfItems(photos)} added on ${date}`;
}

const changeAudit = (step, body = {}) => save(`audit/${step}`, body, async () => {
  await refreshOverview();
  await showScreen();
});

function auditStarter(isFirst) {
  const unnamed = app.overview.piles.filter((pile) => !pile.name && !pile.discarded && pile.photos > pile.given);
  const starters = SIZES.map(([size, gives]) => make("button",
    { className: "size", onclick: () => changeAudit("start", { size, batch: app.batch }) },
    make("strong", {}, `${size} photos`), muted(gives)));
  const wait = muted("", "p");
  function showPulse() {
    for (const starter of starters) starter.disabled = Boolean(app.pulse.step);
    wait.textContent = app.pulse.step ? "You can start as soon as the model has learned your last answers." : "";
  }
  showPulse();
  const element = make("div", { className: "card" },
    make("h2", {}, isFirst ? "Start an audit" : "Start a new audit"),
    muted(`It covers ${app.batch === null ? "the whole collection" : `the ${batchName(app.batch)}`}` +
      `${isFirst ? "" : ", and takes the place of the one above"}.`, "p"),
    unnamed.length ? make("p", { className: "problem" },
      `${countOf(unnamed.length, "group has", "groups have")} no name yet, and a photo in such a group counts as wrong. `,
      make("a", { href: routeTo("classes", { key: unnamed[0].key }) }, "Name them first.")) : "",
    make("div", { className: "row" }, ...starters), wait);
  return { element, showPulse };
}

function auditQuestions(content) {
  // The names keep their keys from photo to photo, and say nothing about the one at hand.
  const names = namedPiles().slice(0, 9).map((pile) => pile.key).sort((one, other) => one.localeCompare(other));
  const end = () => confirmDialog("End the audit here?",
    "Its figures will rest on the answers so far. You can add more photos to it later.", "End it", () => changeAudit("end"));
  return asker({
    fetch: async () => ({ cards: [], ...await read("audit") }),
    isBlind: true,
    basis: "",
    heading: () => "What does this show?",
    progress: (left) => make("div", { className: "progress" }, muted(`Audit: photo ${content.size - left + 1} of ${content.size}`),
      make("progress", { max: content.size, value: content.size - left })),
    options() {
      for (const { key } of namedPiles()) if (!names.includes(key)) names.push(key);
      return names.map((name) => ({ name }));
    },
    extras: () => [muted("The prediction is hidden, so that it cannot sway you.", "p"),
      make("div", { className: "links" }, button("End the audit here", end, { className: "link" }))],
    empty() {
      refreshOverview().then(showScreen);
      return "";
    },
  }, content);
}

function narrowing(needed) {
  if (!needed.length) return "";
  return make("div", { className: "card" }, make("h2", {}, "Narrow the interval"),
    muted("Further answers go to the same audit.", "p"),
    make("div", { className: "row" }, ...needed.map(([width, more]) => make("button",
      { className: "size", onclick: () => changeAudit("extend", { size: more }) },
      make("strong", {}, `${number(more)} more`), muted(`for about ±${width / 2} points`)))));
}

async function auditScreen() {
  const content = await read("audit");
  if (content.state === "open") return auditQuestions(content);
  const { figures, needed } = content;
  const starter = auditStarter(!figures);
  const about = !figures
    ? [make("h1", {}, "How wrong is the table?"),
      make("p", {}, "Label a random sample without seeing the predictions. You get their accuracy and each class's " +
        "corrected count, with 95% intervals that you can cite. Do this last, since later corrections outdate it.")]
    : [make("h1", {}, figures.batch === null ? "Audit" : `Audit of the ${batchName(figures.batch)}`),
      auditFigures(figures), figures.outdated ? "" : narrowing(needed)];
  return {
    element: make("section", { className: "sheet" }, make("div", {}, ...about, starter.element)),
    showPulse: starter.showPulse,
  };
}
