// Contact sheets, and the naming, merging and discarding that is saved as groups.csv.

const decisions = new Map(data.groups.map(([group, name, mergeInto, discard]) =>
  [group, { name, mergeInto, discard: Boolean(discard) }]));
const knownNames = classes.filter((each) => !each.group).map((each) => each.label);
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
  return isDiscarded(group) ? "discarded" : decisions.get(last)?.name || last;
}

const labelOf = (index) => (classes[index].group ? groupLabel(classes[index].group) : classes[index].label);

const knownKeys = new Set(knownNames.map(nameKey));
const isKnown = (index) => knownKeys.has(nameKey(labelOf(index)));

// Several cards may share a label, and the tables count their photos together.
const totals = new Map();
afterEdit.push(() => {
  totals.clear();
  classes.forEach(({ photos: count }, index) => {
    const key = nameKey(labelOf(index));
    totals.set(key, (totals.get(key) ?? 0) + count);
  });
});

function totalOf(index) {
  const total = totals.get(nameKey(labelOf(index)));
  return total > classes[index].photos ? `${number(total)} in all as ${labelOf(index)}` : "";
}

function titleOf(index) {
  const [label, { group }] = [labelOf(index), classes[index]];
  return group && label !== group ? `${label} (${group})` : label;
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

function controls(group, card) {
  const decision = decisions.get(group);
  const name = nameField("Name this group", `Name of ${group}`);
  name.value = decision.name;
  let typed = decision.name;
  name.oninput = () => { typed = decision.name = name.value.trim(); refresh(); };

  const merge = make("select", { ariaLabel: `Merge ${group} into` });
  const option = (other) => new Option(`Merge into ${groupLabel(other) === other ? other : `${groupLabel(other)} (${other})`}`, other);
  const listOptions = (others, known) => {
    merge.replaceChildren(new Option(decision.mergeInto ? "Do not merge" : "Merge into…", ""),
      ...others.map(option), ...known.map((label, at) => new Option(`Add to ${label}`, at)));
    merge.value = decision.mergeInto;
  };
  // Filled on demand: hundreds of groups would each list all the others.
  merge.onfocus = merge.onpointerenter = () =>
    listOptions([...decisions.keys()].filter((other) => !mergeTrail(other).includes(group)), knownNames);
  merge.onchange = () => {
    decision.mergeInto = decisions.has(merge.value) ? merge.value : "";
    // A merged group takes its name from the one that it joins, so a typed name goes along.
    const joined = decisions.get(mergeTrail(group).at(-1));
    if (decision.mergeInto && !joined.name) joined.name = typed;
    decision.name = decision.mergeInto ? "" : knownNames[merge.value] ?? typed;
    merge.onfocus();
    refresh();
  };
  listOptions(decision.mergeInto ? [decision.mergeInto] : [], []);

  const discard = make("input", { type: "checkbox", checked: decision.discard });
  discard.onchange = () => { decision.discard = discard.checked; refresh(); };
  afterEdit.push(() => {
    if (name.value.trim() !== decision.name) name.value = decision.name;
    name.disabled = decision.discard || Boolean(decision.mergeInto);
    merge.disabled = decision.discard;
    card.classList.toggle("discarded", isDiscarded(group));
  });
  return make("div", { className: "controls" }, name, merge, make("label", {}, discard, " Discard"));
}

// A guess goes into the name's field only when it is clicked.
function guessRow(guesses, field) {
  const take = (name) => { if (!field.disabled) { field.value = name; field.oninput(); } };
  return make("div", { className: "guesses" }, muted("It may be"), ...guesses.map(([name, share]) =>
    make("button", { title: `Name this group ${name}`, onclick: () => take(name) }, `${name} ${percent(100 * share)}`)));
}

function contactSheet(index) {
  const { group, photos: count, typical, borderline, nearest_known: nearest, similarity } = classes[index];
  const facts = [countOfItems(count)];
  if (!group) facts.push(`${number(tally[index].given)} labelled by you`);
  if (tally[index].unsure) facts.push(`${number(tally[index].unsure)} unsure`);
  if (nearest) facts.push(`nearest known class: ${nearest}`);
  const card = make("article", { className: "card sheet", id: `class-${index}` });
  card.dataset.group = group;
  const about = liveText("span", { className: "muted", title: nearest && `Similarity ${similarity} of 1` },
    () => [facts[0], totalOf(index), ...facts.slice(1)].filter(Boolean).join(" · "));
  const title = make("h3", {}, swatch(colourOf(index)), liveText("span", {}, () => titleOf(index)));
  card.append(make("header", {}, title, about, group ? controls(group, card) : ""));
  const guesses = summary.name_guesses?.groups[group];
  if (guesses && classes[index].label) card.append(guessRow(guesses, card.querySelector("input[type=text]")));
  if (summary.mixed_groups?.includes(group)) {
    card.append(make("p", { className: "problem" },
      "This group looks mixed. Label some of its photos one by one before you name it whole."));
  }
  if (!classes[index].label) card.append(muted("Pictures of discarded photos are left out of this file.", "p"));
  for (const [caption, rows] of [["Typical", typical], ["Borderline", borderline]]) {
    if (rows.length) card.append(make("div", { className: "strip" }, make("span", {}, caption), ...rows.map(photoButton)));
  }
  return card;
}

const tally = classes.map(() => ({ given: 0, unsure: 0 }));
photos.class.forEach((index, row) => {
  tally[index].given += photos.given[row];
  tally[index].unsure += photos.unsure[row];
});
const bySize = [...classes.keys()].filter((index) => classes[index].photos)
  .sort((one, other) => classes[other].photos - classes[one].photos);
for (const index of bySize) byId(classes[index].kind === "new" ? "group-cards" : "known-cards").append(contactSheet(index));
if (!byId("group-cards").children.length) {
  byId("groups").querySelector("p").textContent = "None: no group of photos stands apart from your classes.";
}
byId("guess-verdict").textContent = summary.name_guesses?.verdict ?? "";
byId("save").hidden = !bySize.some((index) => classes[index].group);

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
