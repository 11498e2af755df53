// A card of pictures for each class. One that was merged from several groups has a row for each.

function strip(caption, rows) {
  return rows.length ? make("div", { className: "strip" }, make("span", {}, caption), ...rows.map(photoButton)) : "";
}

// Takes from each part in turn, so that a small one shows too.
function mixed(parts, key) {
  const lists = parts.map((index) => classes[index][key]);
  const most = Math.max(...lists.map((list) => list.length));
  return Array.from({ length: most }, (_, at) => lists.flatMap((list) => list.slice(at, at + 1))).flat().slice(0, most);
}

function pictureStrips(parts, rows) {
  const [typical, borderline] = [mixed(parts, "typical"), mixed(parts, "borderline")];
  const pictured = rows.filter((row) => data.pictures[row]).sort((one, other) => photos.confidence[other] - photos.confidence[one]);
  const strips = make("div", {}, strip("Typical", typical), strip("Borderline", borderline));
  if (pictured.length <= typical.length + borderline.length) return [strips];
  const few = [...strips.children];
  const all = pictured.length === rows.length ? `Show all ${number(rows.length)}` : `Show the ${number(pictured.length)} that this file holds`;
  const toggle = make("button", { className: "more", ariaExpanded: "false" }, all);
  toggle.onclick = () => {
    const showsAll = toggle.ariaExpanded === "false";
    strips.replaceChildren(...(!showsAll ? few : parts.map((index) =>
      strip(parts.length > 1 ? classes[index].group || classes[index].label : "Surest first", pictured.filter((row) => photos.class[row] === index)))));
    Object.assign(toggle, { ariaExpanded: String(showsAll), textContent: showsAll ? "Show fewer" : all });
    if (!showsAll) toggle.scrollIntoView({ block: "nearest" });
  };
  return [strips, toggle];
}

function contactSheet({ parts, rows }, place) {
  const { group, label, nearest_known: nearest, similarity } = classes[parts[0]];
  const count = (marks) => rows.reduce((total, row) => total + marks[row], 0);
  const facts = [countOfItems(rows.length)];
  if (!group && label) facts.push(`${number(count(photos.given))} labelled by you`);
  if (count(photos.unsure)) facts.push(`${number(count(photos.unsure))} unsure`);
  if (nearest) facts.push(`nearest known class: ${nearest}`);
  const header = make("header", {}, make("h3", {}, swatch(colourOf(place)), liveText("span", {}, () => cardTitle(place))),
    make("span", { className: "muted", title: nearest && `Similarity ${similarity} of 1` }, facts.join(" · ")));
  const card = make("article", { className: "card sheet", id: `class-${place}` }, header);
  afterEdit.push(() => card.classList.toggle("discarded", parts.every((index) => labelOf(index) === "discarded")));
  for (const index of parts.filter((each) => classes[each].group)) {
    const own = classes[index].group;
    const fields = controls(own);
    const holder = parts.length === 1 ? card : card.appendChild(make("div", { className: "part" },
      liveText("span", { className: "muted" }, () => `${titleOf(index)}: ${countOfItems(classes[index].photos)}`)));
    holder.dataset.group = own;
    (parts.length === 1 ? header : holder).append(fields);
    const guesses = summary.name_guesses?.groups[own];
    if (guesses && label) card.append(guessRow(guesses, fields.querySelector("input[type=text]")));
    if (summary.mixed_groups?.includes(own) && label === own) {
      card.append(make("p", { className: "problem" }, "This group looks mixed. Look at all of its photos before you name it."));
    }
  }
  card.append(...(label ? pictureStrips(parts, rows) : [muted("Pictures of discarded photos are left out of this file.", "p")]));
  return card;
}

cards.forEach((card, place) => byId(classes[card.parts[0]].kind === "new" ? "group-cards" : "known-cards").append(contactSheet(card, place)));
if (!byId("group-cards").children.length) {
  byId("groups").querySelector("p").textContent = "None: no group of photos stands apart from your classes.";
}
byId("guess-verdict").textContent = summary.name_guesses?.verdict ?? "";
