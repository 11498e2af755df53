// The screens that ask about the most useful photos, and about labels that look wrong.

function cardLinks(card) {
  const pile = pileOf(card.pile);
  const links = [make("a", { href: routeTo("similar", { id: card.id }) }, "Photos like this one")];
  if (pile) links.push(make("a", { href: routeTo("classes", { key: pile.key }) }, `All ${number(pile.photos)} in ${titleOf(pile)}`));
  return [make("div", { className: "links" }, ...links), make("p", { className: "muted path" }, card.path)];
}

async function questionsScreen() {
  const fetch = () => read("questions");
  return asker({
    fetch,
    basis: "chosen",
    heading: () => "What does this show?",
    progress() {
      const photos = app.overview.piles.reduce((total, pile) => total + pile.photos, 0);
      return muted(`${countOfItems(photos)}. These questions teach the model most.`, "p");
    },
    // A name that is newer than the model has no chance yet, and may well be needed again.
    options(card) {
      const likely = card.options.filter(([name]) => pileOf(name)).map(([name, share]) => ({ name, share }));
      const recent = app.undos.map((each) => each.name).reverse().filter((name) => pileOf(name)?.name);
      const others = [...new Set(recent)].filter((name) => !likely.some((each) => each.name === name));
      return [...likely, ...others.slice(0, 2).map((name) => ({ name, note: "recent" }))];
    },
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
  const fetch = () => read("doubts");
  return asker({
    fetch,
    basis: "kept",
    heading: (card) => `Is this really ${card.pile}?`,
    progress: (left) => muted(`${countOf(left, "label")} may be wrong. Percentages are of the most similar photos.`, "p"),
    options: (card) => [{ name: card.pile, note: "keep" },
      ...card.options.filter(([name]) => name !== card.pile).map(([name, share]) => ({ name, share }))],
    extras: cardLinks,
    empty: () => emptyScreen("No label looks wrong", "A label shows up here when your other labels speak clearly against it."),
  }, await fetch());
}
