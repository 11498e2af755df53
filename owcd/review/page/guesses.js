// Guesses at an unnamed group's name. One is applied only when it is clicked.

function askForNames() {
  const list = make("textarea", { rows: 10, ariaLabel: "Names, one on each line", value: app.overview.names.join("\n") });
  const send = () => save("guess", { names: list.value }, { done: () => tell("The guesses will appear here.") });
  openDialog("Guess the groups' names",
    muted("List what may be in the photos, in plain English and one name on each line. Include your known classes, " +
      "on which the guesses are tried first. The first time, this downloads a model of 800 MB.", "p"),
    list, make("div", { className: "row" }, dialogButton("Guess", send, "primary"), dialogButton("Cancel")));
}

function guessRow(key, onPick) {
  const element = make("div", { className: "guesses" });
  function draw() {
    const { guesses = [], name, discarded } = pileOf(key) ?? {};
    element.hidden = Boolean(name || discarded);
    element.replaceChildren(guesses.length ? muted("It may be") : "",
      ...guesses.map(([guess, share]) => button(`${guess} ${percent(100 * share)}`, () => onPick(guess),
        { title: `Name this group ${guess}`, className: "guess" })),
      button(app.overview.names.length ? "Guess again" : "Guess names from a list", askForNames, { className: "link" }),
      make("span", { className: "muted hint", title: app.overview.verdict }, app.overview.verdict));
  }
  draw();
  return { element, draw };
}
