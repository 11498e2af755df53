// The screens that show whole classes and groups, and the photos like one.

const openPile = (key, given = null) => { location.hash = routeTo("classes", { key, given }); };
let listed = []; // the keys in the list, whose order stays while the user goes from one to the next
let listScroll = [0, 0];

function listedPiles() {
  const rank = (pile) => (pile.discarded ? 2 : pile.name ? 1 : 0);
  const present = app.overview.piles.filter((pile) => pile.photos).sort((one, other) => rank(one) - rank(other));
  listed = [...new Set([...listed, ...present.map((pile) => pile.key)])];
  return listed.map(pileOf).filter((pile) => pile?.photos);
}

function pileList(current) {
  const element = make("aside", { className: "piles", ariaLabel: "Classes and groups" });
  element.onscroll = () => { listScroll = [element.scrollLeft, element.scrollTop]; };
  function draw() {
    const focused = element.contains(document.activeElement) && document.activeElement.href;
    element.replaceChildren(...listedPiles().map((pile) => make("a",
      { href: routeTo("classes", { key: pile.key }), ariaCurrent: pile.key === current ? "page" : null,
        className: pile.discarded ? "discarded" : pile.name ? "" : "unnamed" },
      cover(pile), make("span", { className: "name" }, titleOf(pile)), muted(number(pile.photos)),
      make("progress", { max: pile.photos, value: pile.given, title: `${number(pile.given)} confirmed` }))));
    [...element.children].find((link) => link.href === focused)?.focus({ preventScroll: true });
  }
  function reveal() {
    element.scrollTo(...listScroll);
    element.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  draw();
  return { element, draw, reveal };
}

function renamePile(pile, isMerge) {
  const title = isMerge ? `Merge ${pile.key} into…` : pile.name ? `Rename ${pile.key}` : `Name ${pile.key}`;
  const hint = isMerge || pile.name ? "A name that is in use merges the two."
    : "The name goes to the whole group as a prediction. Only photos that you confirm count as your labels.";
  pickName({ title, hint, onPick: (name) => sendName(pile, name), except: pile.key });
}

function sendName(pile, name) {
  passShortcut(pile.key, name);
  saveAndLeave("rename", { key: pile.key, name }, (reply) => {
    noteEdit(reply, `${pile.key} is now ${name}`);
    if (!listed.includes(name)) listed.splice(listed.indexOf(pile.key), 0, name);
    return routeTo("classes", { key: app.overview.piles.find((each) => nameKey(each.key) === nameKey(name))?.key ?? name });
  });
}

function discardPile(pile, discard) {
  const send = () => saveAndLeave("discard", { key: pile.key, discard }, (reply) => {
    const isGone = !pileOf(pile.key) && !pile.name;
    noteEdit(reply, isGone ? "the photos go back to their classes" : `${pile.name || pile.key} ${discard ? "discarded" : "restored"}`);
    return routeTo("classes", { key: !discard && pile.name ? pile.name : pile.key });
  });
  if (!discard) return send();
  return confirmDialog(`Discard all of ${pile.key}?`,
    "Its photos, and later ones like them, get no label and stay out of the counts. No file is deleted, and you can restore them.",
    "Discard", send);
}

async function classesScreen(parameters) {
  const key = parameters.get("key");
  const given = parameters.has("given");
  const pile = pileOf(key);
  if (!pile?.photos) {
    const [first] = listedPiles();
    if (!first) return { element: emptyScreen("No photos", "There are none in this batch any more.") };
    history.replaceState(null, "", routeTo("classes", { key: first.key }));
    return classesScreen(new URLSearchParams({ key: first.key }));
  }
  const content = await read("pile", { key, given: given ? "yes" : null });
  const photos = sheet(content, key, given ? "You have not confirmed a photo here yet." : "No photo here is left to check.");
  const list = pileList(key);
  const guesses = guessRow(key, (name) => sendName(pile, name));
  const tabs = make("span", { className: "segments" });
  const reload = button("Sort again", showScreen, { className: "link", key: "L", hidden: true, title: "The model has learned since" });
  const commands = pile.discarded ? [{ text: "Restore", key: "E", run: () => discardPile(pile, false) }] : [
    { text: pile.name ? "Rename" : "Name", key: "N", run: () => renamePile(pile, false), className: pile.name ? "" : "primary" },
    { text: "Merge", key: "G", run: () => renamePile(pile, true) },
    { text: "Discard all", key: "E", run: () => discardPile(pile, true) },
  ];

  function drawTabs() {
    const { photos: count = 0, given: confirmed = 0 } = pileOf(key) ?? {};
    const tab = (text, isGiven) => make("a",
      { href: routeTo("classes", { key, given: isGiven ? "yes" : null }), ariaCurrent: isGiven === given ? "page" : null }, text);
    tabs.replaceChildren(tab(`To check ${number(count - confirmed)}`, false), tab(`Confirmed ${number(confirmed)}`, true));
  }

  function step(by) {
    const piles = listedPiles();
    openPile(piles.at((piles.findIndex((each) => each.key === key) + by) % piles.length).key);
  }

  drawTabs();
  const { held } = app.overview;
  const moves = [{ key: "J", run: () => step(1) }, { key: "K", run: () => step(-1) },
    { key: "V", run: () => openPile(key, given ? null : "yes") }, { key: "L", run: showScreen }];
  return {
    element: make("section", { className: "classes" }, list.element, make("div", { className: "work" },
      make("div", { className: "heading" }, make("h1", {}, titleOf(pile)), ...commands.map(commandButton)),
      guesses.element,
      make("div", { className: "heading" }, tabs, make("span", { className: "muted hint" }, "From typical to doubtful."), reload, photos.tools),
      pile.mixed ? make("p", { className: "problem" }, "This group looks mixed. Scroll to its end before you name it.") : "",
      held ? make("p", { className: "problem" }, `${countOfItems(held)} of the audit stay hidden until you have answered them.`) : "",
      ...photos.elements)),
    showOverview() { list.draw(); drawTabs(); guesses.draw(); photos.showOverview(); },
    showFit() { reload.hidden = false; },
    showUndone: photos.showUndone,
    onShown: list.reveal,
    onKey: (event) => runCommand([...commands, ...moves], event) || photos.onKey(event),
  };
}

async function similarScreen(parameters) {
  const id = parameters.get("id");
  const photos = sheet(await read("similar", { id }), null, "There are no photos to compare.");
  return {
    element: make("section", { className: "work" },
      make("div", { className: "heading" }, cover({ cover: id }), make("h1", {}, "Similar photos"),
        button("Back", () => history.back())),
      make("div", { className: "heading" }, make("span", { className: "muted hint" }, "The most alike come first."), photos.tools),
      ...photos.elements),
    showOverview: photos.showOverview,
    showUndone: photos.showUndone,
    onKey: photos.onKey,
  };
}
