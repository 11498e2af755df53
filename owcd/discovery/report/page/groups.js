// The naming, merging and discarding that is saved as groups.csv.

const decisions = new Map(data.groups.map(([group, name, mergeInto, discard]) =>
  [group, { name, mergeInto, discard: Boolean(discard) }]));
const knownNames = classes.filter((each) => !each.group && each.label).map((each) => each.label);
const afterEdit = []; // what has to be redrawn when a name changes
const snapshot = () => [...decisions.values()].map((decision) => JSON.stringify(decision));
const published = snapshot(); // as in the folder's files
for (const [group, decision] of draft.decisions ?? []) if (decisions.has(group)) decisions.set(group, decision);
let saved = draft.saved?.length === published.length ? draft.saved : published;
const unsavedGroups = () => snapshot().filter((now, at) => now !== saved[at]).length;

function mergeTrail(group) {
  const trail = [group];
  for (let next; (next = decisions.get(trail.at(-1))?.mergeInto) && !trail.includes(next);) trail.push(next);
  return trail;
}

const isDiscarded = (group) => mergeTrail(group).some((each) => decisions.get(each)?.discard);

function groupLabel(group) {
  const last = mergeTrail(group).at(-1);
  const label = decisions.get(last)?.name || last;
  return isDiscarded(group) || data.discardedClasses.map(nameKey).includes(nameKey(label)) ? "discarded" : label;
}

const labelOf = (index) => (classes[index].group ? groupLabel(classes[index].group) : classes[index].label || "discarded");

const knownKeys = new Set(knownNames.map(nameKey));
const isKnown = (index) => knownKeys.has(nameKey(labelOf(index)));

function titleOf(index) {
  const [label, { group, pile: [key] }] = [labelOf(index), classes[index]];
  const own = group || key;
  return label === own ? label : `${label} (${own})`;
}

function cardTitle(place) {
  const { parts } = cards[place];
  return parts.length === 1 ? titleOf(parts[0]) : [...new Set(parts.map(labelOf))].join(", ");
}

function liveText(tag, properties, text) {
  const element = make(tag, properties);
  afterEdit.push(() => { element.textContent = text(); });
  return element;
}

function refresh() {
  afterEdit.forEach((redraw) => redraw());
  const isAhead = String(snapshot()) !== String(published);
  byId("changes").textContent = unsavedGroups() ? countOf(unsavedGroups(), "unsaved change")
    : isAhead ? "Saved. Run owcd again to update the tables." : "";
  if (isAhead || draft.decisions) keepDraft({ decisions: [...decisions], saved });
}

function suggestNames() {
  const names = new Set([...knownNames, ...[...decisions.values()].map((each) => each.name)]);
  byId("names").replaceChildren(...[...names].filter(Boolean).map((value) => make("option", { value })));
}

function nameField(placeholder, ariaLabel) {
  const field = make("input", { type: "text", placeholder, ariaLabel, onchange: suggestNames });
  field.setAttribute("list", "names");
  return field;
}

// A list in a dialog, since a browser's own menu takes each line that the arrow keys pass as chosen.
function chooseMerge(group, onChoose) {
  const dialog = byId("merge");
  const choice = (text, rows, target) => make("button", { className: "choice", onclick() { dialog.close(); onChoose(target); } },
    ...rows.slice(0, 3).map((row) => make("img", { alt: "", loading: "lazy", src: thumbnailOf(row) })), text);
  const targets = cards.flatMap(({ parts: [index] }, place) => {
    const { group: other, label, typical } = classes[index];
    if (labelOf(index) === "discarded" || (other && mergeTrail(other).includes(group))) return [];
    return [choice(cardTitle(place), typical, other ? { into: other } : { name: label })];
  });
  byId("merge-title").textContent = `Merge ${group} into…`;
  byId("merge-choices").replaceChildren(decisions.get(group).mergeInto ? choice("Do not merge", [], {}) : "", ...targets);
  dialog.showModal();
}
byId("merge-choices").onkeydown = (event) => {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (next) { next.focus(); event.preventDefault(); }
};
// The second click of a double click would land on whatever the first has put under the pointer.
addEventListener("click", (event) => {
  if (event.detail > 1 && !event.target.closest(".zoom")) { event.preventDefault(); event.stopPropagation(); }
}, { capture: true });

function controls(group) {
  const decision = decisions.get(group);
  const name = nameField("Name this group", `Name of ${group}`);
  name.value = decision.name;
  let [typed, lentTo] = [decision.name, null];
  name.oninput = () => { typed = decision.name = name.value.trim(); refresh(); };

  const merge = liveText("button", { className: "merge" }, () => (decision.mergeInto ? `Merged into ${decision.mergeInto}` : "Merge into…"));
  merge.onclick = () => chooseMerge(group, ({ into = "", name: known = typed }) => {
    // A merged group takes its name from the one that it joins, so a typed name goes along, and comes back.
    if (lentTo?.name === typed) lentTo.name = "";
    Object.assign(decision, { mergeInto: into, name: into ? "" : known });
    const joined = decisions.get(mergeTrail(group).at(-1));
    lentTo = into && !joined.name ? Object.assign(joined, { name: typed }) : null;
    refresh();
  });

  const discard = make("input", { type: "checkbox", checked: decision.discard });
  discard.onchange = () => { decision.discard = discard.checked; refresh(); };
  afterEdit.push(() => {
    if (name.value.trim() !== decision.name) name.value = decision.name;
    name.disabled = decision.discard || Boolean(decision.mergeInto);
    merge.disabled = decision.discard;
  });
  return make("div", { className: "controls" }, name, merge, make("label", {}, discard, " Discard"));
}

// A guess goes into the name's field only when it is clicked.
function guessRow(guesses, field) {
  const take = (name) => { if (!field.disabled) { field.value = name; field.oninput(); } };
  return make("div", { className: "guesses" }, muted("It may be"), ...guesses.map(([name, share]) =>
    make("button", { title: `Name this group ${name}`, onclick: () => take(name) }, `${name} ${percent(100 * share)}`)));
}

byId("save").hidden = !classes.some((each) => each.group && each.photos);
byId("save").onclick = () => {
  const rows = data.groups.map(([group, , , , ...rest]) => {
    const { name, mergeInto, discard } = decisions.get(group);
    return [group, name, mergeInto, discard ? "yes" : "", ...rest];
  });
  download("groups.csv", [data.columns, ...rows],
    "Put it in this report's folder in place of the old groups.csv (or add --groups and its path), " +
    "and run this again. No photo is embedded twice.", data.command);
  saved = snapshot();
  refresh();
};
