// How many animals a photo shows, and which further species.

const tallyOf = (path) => app.overview.tallies[path] ?? [0, {}];

function tallyText(path) {
  const [own, others] = tallyOf(path);
  return [own ? `×${own}` : "", ...Object.entries(others).map(([name, count]) => `also ${name} ×${count}`)].filter(Boolean).join(", ");
}

// `photo` is { path, id }. `then` is called once its tally has changed.
function askTally(photo, then) {
  const [own, others] = tallyOf(photo.path);
  const [lines, fields] = [make("div"), new Map()];
  function addLine(name, count) {
    if (!fields.has(name)) {
      fields.set(name, make("input", { type: "number", min: 0, value: count || "" }));
      lines.append(make("label", { className: "tally" }, make("span", { className: "name" }, name ?? "Of its own class"), fields.get(name)));
    }
    fields.get(name).focus();
    fields.get(name).select();
  }
  function send(event) {
    event.preventDefault();
    if (adder.querySelector("input").value) return field.enter(); // a name that is not on a line yet
    byId("dialog").close();
    const further = [...fields].filter(([name, input]) => name !== null && input.valueAsNumber);
    const tally = [fields.get(null).valueAsNumber || 0, Object.fromEntries(further.map(([name, input]) => [name, input.valueAsNumber]))];
    return save("count", { path: photo.path, individuals: tally[0], others: tally[1] }, {
      done(reply) {
        app.overview.tallies[photo.path] = tally;
        noteEdit(reply, tallyText(photo.path) || "no count", { isTally: true });
        then();
      },
    });
  }
  const field = nameField({ piles: namedPiles, label: "Add a second species", onPick(name) { field.type(""); addLine(name, 1); } });
  const adder = field.element;
  openDialog("How many does this photo show?", pictureRow([photo]), make("form", { onsubmit: send }, lines, adder,
    muted("A count of 0 takes a species away. Events and histories use these counts.", "p"),
    make("div", { className: "row" }, make("button", { className: "primary" }, "Save"),
      Object.assign(dialogButton("Cancel"), { type: "button" }))));
  for (const [name, count] of [[null, own], ...Object.entries(others), [null, own]]) addLine(name, count);
}
