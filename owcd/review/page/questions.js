// The screens that ask about the most useful photos, and about labels that look wrong.

function cardLinks(card) {
  const pile = pileOf(card.pile);
  const links = [make("a", { href: routeTo("similar", { id: card.id }) }, "Photos like this one")];
  if (pile) links.push(make("a", { href: routeTo("classes", { key: pile.key }) }, `All ${number(pile.photos)} in ${titleOf(pile)}`));
  return [make("div", { className: "links" }, ...links), make("p", { className: "muted path" }, fileOf(card.path))];
}

const likelyNames = (card) => card.options.map(([name, share]) => ({ name, share }));

async function questionsScreen() {
  const fetch = () => read("questions", { first: memory.asked.questions ?? null });
  return asker({
    name: "questions",
    fetch,
    keepsNext: true,
    fields: () => ({ basis: "chosen" }),
    heading: () => "What does this show?",
    progress() {
      const photos = app.overview.piles.reduce((total, pile) => total + pile.photos, 0);
      return muted(`${countOfItems(photos)}. These questions teach the model most.`, "p");
    },
    options: likelyNames,
    extras(card) {
      const pile = pileOf(card.pile);
      const note = pile && !pile.name && !pile.discarded
        ? [muted(`The model puts it in ${pile.key}, a group with no name yet.`, "p")] : [];
      return [...note, ...cardLinks(card)];
    },
    empty: () => emptyScreen("No questions are left", "Every photo has a label, or is one that you could not tell."),
  }, await fetch());
}

async function doubtsScreen() {
  const fetch = () => read("doubts", { first: memory.asked.doubts ?? null });
  return asker({
    name: "doubts",
    fetch,
    fields: (card, name) => ({ basis: name === card.pile ? "kept" : "chosen" }),
    heading: (card) => `Is this really ${card.pile}?`,
    progress: (left) => muted(`${countOf(left, "label")} may be wrong. Percentages are of the most similar photos.`, "p"),
    options: (card) => [{ name: card.pile, note: "keep" }, ...likelyNames(card).filter(({ name }) => name !== card.pile)],
    extras: cardLinks,
    empty: () => emptyScreen("No label looks wrong", "A label shows up here when your other labels speak clearly against it."),
  }, await fetch());
}
