// Downloads, and adding photos.

const FILES = [
  ["counts.csv", "The photos and events of each class, with the audit's corrected counts and intervals.", true],
  ["labels.csv", "Only the labels that you gave or confirmed.", true],
  ["predictions.csv", "Every photo with its label and confidence."],
  ["report.html", "One page with pictures, to send to a colleague."],
  ["summary.json", "The report's figures, for a program to read."],
];

function describeArrivals({ added, copies, gone, unreadable }) {
  return [added > copies ? `Added ${countOfItems(added - copies)}.` : "There are no new photos.",
    copies ? `Found ${countOf(copies, "copy of an earlier one", "copies of earlier ones")}.` : "",
    gone ? `${countOf(gone, "photo is", "photos are")} gone or moved.` : "",
    unreadable ? `${countOf(unreadable, "file")} cannot be read; the report lists them.` : ""].join(" ").trim();
}

function downloadRow([name, about, followsBatch]) {
  const control = button("Download", async () => {
    Object.assign(control, { disabled: true, textContent: "Preparing…" });
    try {
      const response = await ask(`/files/${name}`, { batch: memory.batch });
      make("a", { download: name, href: URL.createObjectURL(await response.blob()) }).click();
    } finally {
      Object.assign(control, { disabled: false, textContent: "Download" });
    }
  }, { ariaLabel: `Download ${name}` });
  const scope = memory.batch === null ? "" : followsBatch ? ` For the ${batchName(memory.batch)}.` : " For all photos.";
  return make("div", { className: "file" }, make("div", {}, make("strong", {}, name), muted(about + scope, "p")), control);
}

async function filesScreen() {
  const add = button("Look for new photos", () => save("add_photos", {}), { className: "primary", id: "add" });
  const [state, batches] = [muted(""), make("div", { className: "row" })];
  function showPulse() {
    add.disabled = app.pulse.adding;
    state.textContent = app.pulse.adding ? app.pulse.step : app.pulse.arrivals ? describeArrivals(app.pulse.arrivals) : "";
  }
  function showOverview() {
    batches.replaceChildren(...app.overview.batches.map((_, batch) =>
      button(`Review the ${batchName(batch)}`, () => chooseBatch(batch, "#classes"))).reverse());
  }
  showPulse();
  showOverview();
  return {
    element: make("section", { className: "sheet" }, make("div", {},
      make("h1", {}, "Files"),
      make("div", { className: "card" }, make("h2", {}, "Download"), ...FILES.map(downloadRow)),
      make("div", { className: "card" }, make("h2", {}, "Add photos"),
        make("p", {}, "Copy them into ", make("code", {}, data.images), " or a folder inside it. " +
          "You can go on working while they are read. For labels from a sheet or from class folders, run owcd discover."),
        make("div", { className: "row" }, add, state), batches))),
    showPulse,
    showOverview,
  };
}
