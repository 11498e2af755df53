// The audit: drawing a random sample, answering it blind, and its figures.

function batchName(batch) {
  const { date, photos } = app.overview.batches[batch];
  return `${countOfItems(photos)} added on ${date}`;
}

// The request names the audit that is on the screen, so that it cannot land on another tab's.
const changeAudit = (content, step, body, then = () => {}) => saveAndLeave(`audit/${step}`, { audit: content.audit, ...body }, then);

function earlierAuditButton({ audit, has_earlier: hasEarlier }) {
  const goBack = () => confirmDialog("Go back to the earlier audit?",
    "This one is dropped. The answers that you gave to it stay, as ordinary labels.", "Go back",
    () => inTurn(() => undoEdit({ entry: audit, text: "the start of a new audit" })));
  return hasEarlier ? button("Go back to the earlier audit", goBack, { className: "link" }) : "";
}

function auditStarter(content) {
  const { figures, sizes, total } = content;
  if (!total) return { element: muted("There is no prediction to audit: every photo has your label, or is discarded.", "p") };
  const unnamed = app.overview.piles.filter((pile) => !pile.name && !pile.discarded && pile.photos > pile.given);
  const start = (size) => changeAudit(content, "start", { size, batch: memory.batch }, (reply) => noteEdit(reply, "the start of an audit"));
  const replace = (size) => confirmDialog("Replace the audit?",
    `The one with ${countOf(figures.answered, "answer")} leaves the counts and the report. You can go back to it.`,
    "Start a new audit", () => start(size));
  const starters = sizes.map(([size, margin]) => make("button", { className: "size", onclick: () => (figures ? replace : start)(size) },
    make("strong", {}, `${size === total ? "All " : ""}${countOfItems(size)}`),
    muted(size === total ? "for exact figures" : `within ±${margin} points`)));
  const wait = muted("", "p");
  function showPulse() {
    for (const starter of starters) starter.disabled = Boolean(app.pulse.step);
    wait.textContent = app.pulse.step ? "You can start as soon as the model has learned your last answers." : "";
  }
  showPulse();
  const element = make("div", { className: "card" },
    make("h2", {}, figures ? "Start a new audit" : "Start an audit"),
    muted(`It covers ${memory.batch === null ? "the whole collection" : `the ${batchName(memory.batch)}`}, ` +
      `with ${countOf(total, "prediction")}${figures ? ", and takes the place of the one above" : ""}.`, "p"),
    unnamed.length ? make("p", { className: "problem" },
      `${countOf(unnamed.length, "group has", "groups have")} no name yet, and a photo in such a group counts as wrong. `,
      make("a", { href: routeTo("classes", { key: unnamed[0].key }) }, "Name them first.")) : "",
    make("div", { className: "row" }, ...starters), wait);
  return { element, showPulse };
}

function auditQuestions(content) {
  const end = () => confirmDialog("End the audit here?",
    "Its figures will rest on the answers so far. You can add more photos to it later.", "End it", () => changeAudit(content, "end"));
  const screen = asker({
    name: "audit",
    async fetch() {
      const now = await read("audit");
      // Another tab may have replaced it, or made it longer or shorter.
      const isOver = now.state !== "open" && now.revision > app.savedRevision;
      if (app.screen === screen && (now.audit !== content.audit || isOver)) showScreen();
      content.size = now.size ?? content.size;
      return { cards: [], ...now };
    },
    isBlind: true,
    fields: () => ({ basis: "", audit: content.audit }),
    heading: () => "What does this show?",
    progress: (left) => make("div", { className: "progress" }, muted(`Audit: photo ${content.size - left + 1} of ${content.size}`),
      make("progress", { max: content.size, value: content.size - left })),
    options: () => [],
    extras: () => [muted("The prediction is hidden, so that it cannot sway you.", "p"),
      make("div", { className: "links" }, button("End the audit here", end, { className: "link" }), earlierAuditButton(content))],
    empty() {
      // The last answer may yet turn out to be the start of a name.
      const element = emptyScreen("That was the last one", "");
      setTimeout(() => element.isConnected && showScreen(), TYPING_MS);
      return element;
    },
  }, content);
  return screen;
}

function narrowing(content) {
  if (!content.needed.length) return "";
  return make("div", { className: "card" }, make("h2", {}, "Narrow the interval"),
    muted("Further answers go to the same audit.", "p"),
    make("div", { className: "row" }, ...content.needed.map(([width, more]) => make("button",
      { className: "size", onclick: () => changeAudit(content, "extend", { size: more }) },
      make("strong", {}, `${number(more)} more`), muted(`for about ±${width / 2} points`)))));
}

async function auditScreen() {
  const content = await read("audit");
  if (content.state === "open") return auditQuestions(content);
  const { figures } = content;
  const starter = auditStarter(content);
  const about = !figures
    ? [make("h1", {}, "How wrong is the table?"),
      make("p", {}, "Label a random sample without seeing the predictions. You get their accuracy and each class's " +
        "corrected count, with 95% intervals that you can cite. Do this last, since later corrections outdate it.")]
    : [make("h1", {}, figures.batch === null ? "Audit" : `Audit of the ${batchName(figures.batch)}`),
      auditFigures(figures), figures.outdated ? "" : narrowing(content)];
  const element = make("section", { className: "sheet" }, make("div", {}, ...about, starter.element, earlierAuditButton(content)));
  const textOf = (each) => JSON.stringify({ ...each, revision: null });
  return {
    element,
    showPulse: starter.showPulse,
    async showOverview() {
      if (textOf(await read("audit")) !== textOf(content) && element.isConnected && !byId("screen").inert) showScreen();
    },
  };
}
