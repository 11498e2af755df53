// The end of the bottom line: how many answers have been given, and what they have changed.

function drawProgress() {
  const { progress: { answers, earlier_answers: earlier, moved }, held } = app.overview;
  // While an audit waits, a change would give away that a prediction was wrong.
  const changes = held ? "" : ` · ${countOfItems(moved)} changed`;
  Object.assign(byId("progress"), {
    hidden: !answers && !earlier && !moved, disabled: Boolean(held), textContent: countOf(answers, "answer") + changes, onclick: showProgress,
  });
}

function showProgress() {
  const { answers, earlier_answers: earlier, moved, moves, labelled: [before, now] } = app.overview.progress;
  const rows = moves.map(([from, to, count]) => [from || "discarded", to || "discarded", number(count)]);
  openDialog("Since this review began",
    make("p", {}, `You have given ${countOf(answers, "answer")}${earlier ? `, after ${number(earlier)} in earlier reviews` : ""}. ` +
      `Your labels went from ${number(before)} to ${number(now)}, and ${countOfItems(moved)} changed class.`),
    rows.length ? table(["From", "To", data.hasBoxes ? "Boxes" : "Photos"], rows) : "", dialogButton("Close"));
  byId("dialog").scrollTop = 0;
}
