// The field in which a name is typed or picked.

const MOST_MATCHES = 5;
const NO_LABEL = new Set([...data.noLabelWords, "can't tell", "don't know"].map((word) => word.toLowerCase()));

const tidy = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
const pileOf = (key) => app.overview.piles.find((pile) => pile.key === key);
const namedPiles = () => app.overview.piles.filter((pile) => pile.name && !pile.discarded);
const titleOf = (pile) => (pile.discarded ? `Discarded: ${pile.name || pile.key}` : pile.key);

function cover(pile) {
  return make("span", { className: "cover" }, pile?.cover ? picture(pile.cover) : "");
}

// Whether two names differ by one letter, or by two that have changed places.
function isSlip(one, other) {
  while (one && one[0] === other[0]) [one, other] = [one.slice(1), other.slice(1)];
  while (one && one.at(-1) === other.at(-1)) [one, other] = [one.slice(0, -1), other.slice(0, -1)];
  return Math.max(one.length, other.length) <= 1 || (one.length === 2 && other === one[1] + one[0]);
}

// Returns what may be meant by `typed`, and whether the first of those surely is.
function meanings(typed, piles, offersNone) {
  const text = typed.toLowerCase();
  const same = app.overview.piles.find((pile) => nameKey(pile.key) === nameKey(typed));
  const where = (test) => piles.filter((pile) => pile !== same && test(pile.key.toLowerCase())).slice(0, MOST_MATCHES);
  const longer = where((name) => name.startsWith(text));
  const alike = where((name) => !name.startsWith(text) && (name.includes(text) || (text.length > 3 && isSlip(name, text))));
  if (same) return [[same, ...longer, ...alike], true];
  const fresh = { key: typed, note: "new class" };
  if (!NO_LABEL.has(text.replace(/\?+/, "?"))) return [[...longer, fresh, ...alike], !longer.length && !alike.length];
  const none = offersNone ? [{ key: null, note: "no label" }] : [];
  return [[...none, ...longer, fresh], offersNone && !longer.length];
}

// Where "cat" could be a new class or short for "cattle", the first Enter only marks a choice.
function nameField({ piles, onPick, label, listsAll = false, hasCovers = true, offersNone = false }) {
  const list = make("div", { className: "matches", role: "listbox", id: `matches-${crypto.randomUUID()}` });
  const hint = make("p", { className: "problem", role: "status", hidden: true });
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

  function draw(showsAll = listsAll) {
    const typed = tidy(input.value);
    const [found, isSure] = typed ? meanings(typed, piles(), offersNone) : [showsAll ? piles() : [], false];
    choices = found;
    list.replaceChildren(...choices.map((pile, index) => make("div",
      { role: "option", id: `${list.id}-${index}`, onclick: () => onPick(pile.key) },
      hasCovers ? cover(pile) : "", make("span", { className: "name" }, pile.key ?? "Can't tell"),
      muted(pile.note ?? (pile.discarded ? "discarded" : "")))));
    input.ariaExpanded = choices.length > 0;
    hint.hidden = true;
    highlight(isSure ? 0 : -1);
  }

  function askWhich() {
    const typed = tidy(input.value);
    if (!typed) return;
    Object.assign(hint, { hidden: false, textContent: `There is no class “${typed}”. Enter again takes the marked line.` });
    highlight(0);
  }

  const enter = () => (choices[at] ? onPick(choices[at].key) : askWhich());

  function stepDown() {
    if (!choices.length) draw(true);
    highlight(Math.min(at + 1, choices.length - 1));
  }

  function type(text) {
    input.value = text;
    input.focus();
    draw();
  }

  input.oninput = () => draw();
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || (event.key === "Tab" && !event.shiftKey && at < 0 && input.value)) stepDown();
    else if (event.key === "ArrowUp") highlight(Math.max(at - 1, 0));
    else if (event.key === "Enter") enter();
    else if (event.key === "Escape" && !listsAll) { type(""); input.blur(); }
    else return;
    event.preventDefault();
  };
  draw();
  return { element: make("div", { className: "name-field" }, input, hint, list), type, stepDown, enter };
}

function pickName({ title, hint, onPick, except = null, photos = [] }) {
  const field = nameField({
    piles: () => app.overview.piles.filter((pile) => !pile.discarded && pile.key !== except),
    // The class's own name, typed in another case, is a new spelling of it.
    onPick: (name) => { byId("dialog").close(); onPick(name === except ? typed() : name); },
    label: "Type a name, or pick one",
    listsAll: true,
  });
  const typed = () => tidy(field.element.querySelector("input").value);
  openDialog(title, pictureRow(photos), muted(hint, "p"), field.element, dialogButton("Cancel"));
}
