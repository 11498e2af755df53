// The field in which a name is typed or picked.

const MOST_MATCHES = 8;

const tidy = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
const pileOf = (key) => app.overview.piles.find((pile) => pile.key === key);
const namedPiles = () => app.overview.piles.filter((pile) => pile.name && !pile.discarded);
const titleOf = (pile) => (pile.discarded ? `Discarded: ${pile.name || pile.key}` : pile.key);

function cover(pile) {
  return make("span", { className: "cover" }, pile?.cover ? picture(pile.cover) : "");
}

// Enter takes the text as it stands, so that "cat" never turns into "cattle". The arrows pick a match.
function nameField({ piles, onPick, label, listsAll = false, hasCovers = true }) {
  const list = make("div", { className: "matches", role: "listbox", id: `matches-${crypto.randomUUID()}` });
  const input = make("input", {
    type: "text", placeholder: label, ariaLabel: label, role: "combobox", maxLength: 200,
    autocomplete: "off", autocapitalize: "none", spellcheck: false,
  });
  input.setAttribute("aria-controls", list.id);
  let [choices, at] = [[], -1];

  function highlight(place) {
    at = place;
    [...list.children].forEach((item, index) => { item.ariaSelected = index === at; });
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function draw() {
    const typed = tidy(input.value);
    const position = (pile) => pile.key.toLowerCase().indexOf(typed.toLowerCase());
    const same = piles().find((pile) => nameKey(pile.key) === nameKey(typed));
    const matches = piles().filter((pile) => pile !== same && position(pile) >= 0)
      .sort((one, other) => position(one) - position(other));
    choices = typed ? [same ?? { key: typed, isNew: true }, ...matches.slice(0, MOST_MATCHES)] : listsAll ? matches : [];
    list.replaceChildren(...choices.map((pile, index) => make("div",
      { role: "option", id: `${list.id}-${index}`, onclick: () => onPick(pile.key) },
      hasCovers ? cover(pile) : "", make("span", { className: "name" }, pile.key), pile.isNew ? muted("new name") : "")));
    input.ariaExpanded = choices.length > 0;
    highlight(typed ? 0 : -1);
  }

  input.oninput = draw;
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    const canComplete = event.key === "Tab" && !event.shiftKey && at === 0 && choices[0].isNew && choices.length > 1;
    if (event.key === "ArrowDown" || canComplete) highlight(Math.min(at + 1, choices.length - 1));
    else if (event.key === "ArrowUp") highlight(Math.max(at - 1, 0));
    else if (event.key === "Enter" && choices[at]) onPick(choices[at].key);
    else if (event.key === "Escape" && !listsAll) { input.value = ""; draw(); input.blur(); }
    else return;
    event.preventDefault();
  };
  draw();
  return { element: make("div", { className: "name-field" }, input, list), input };
}

function pickName(title, hint, onPick, except = null) {
  const field = nameField({
    piles: () => app.overview.piles.filter((pile) => !pile.discarded && pile.key !== except),
    onPick: (name) => { byId("dialog").close(); onPick(name); },
    label: "Type a name, or pick one",
    listsAll: true,
  });
  openDialog(title, muted(hint, "p"), field.element, button("Cancel", () => byId("dialog").close()));
}
