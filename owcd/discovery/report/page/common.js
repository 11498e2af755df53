// What the parts of the report have in common.

// `classes` are the model's known classes and groups. Those that share a label are the parts of one card.
const { classes, photos, summary } = data;
const cardOfPile = new Map();
classes.forEach(({ pile: [key], photos: count }, index) => {
  if (count && !cardOfPile.has(key)) cardOfPile.set(key, { parts: [], rows: [] });
  if (count) cardOfPile.get(key).parts.push(index);
});
photos.class.forEach((index, row) => cardOfPile.get(classes[index].pile[0]).rows.push(row));
const cards = [...cardOfPile.values()].sort((one, other) => other.rows.length - one.rows.length);
const cardOf = classes.map(({ pile: [key] }) => cards.indexOf(cardOfPile.get(key)));

const PALETTE = ["#2f7fb8", "#2e9e6b", "#8c6d3f", "#17b3c1", "#9aa821", "#7b5cd0", "#e0566b",
  "#f0932b", "#d466c4", "#34495e", "#e3c01c", "#a3271f"];
const colourOf = (index) =>
  PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 58% ${38 + (index % 3) * 11}%)`;

function swatch(colour) {
  const element = make("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

const thumbnailOf = (row) => (data.pictures[row] ? `data:image/webp;base64,${data.pictures[row]}` : "");
const splitBox = (path) => (data.hasBoxes ? path.split(/#box=(?=[\d. ]+$)/) : [path]);
const originalOf = (row) =>
  data.originals + splitBox(photos.path[row])[0].toWellFormed().split("/").map(encodeURIComponent).join("/");

function describe(row) {
  const label = labelOf(photos.class[row]);
  if (photos.given[row]) return `${label}, as you labelled it`;
  return `${label}, ${photos.confidence[row]}% confidence${photos.unsure[row] ? ", unsure" : ""}`;
}

function photoButton(row) {
  const marks = `${photos.unsure[row] ? " unsure" : ""}${photos.given[row] ? " given" : ""}`;
  return make("button", { className: `photo${marks}`, title: photos.path[row], onclick: () => enlarge(row) },
    make("img", { loading: "lazy", alt: photos.path[row], src: thumbnailOf(row) }));
}

// Shows the thumbnail at once, and the original instead if it is still beside the report.
function enlarge(row) {
  const [shown, outline, [, box = data.subjects[row]]] = [byId("viewer-photo"), byId("viewer-box"), splitBox(photos.path[row])];
  outline.hidden = true;
  Object.assign(shown, { src: thumbnailOf(row), hidden: !thumbnailOf(row), alt: photos.path[row] });
  const original = make("img", { src: originalOf(row) });
  original.onload = () => {
    if (shown.alt !== photos.path[row]) return;
    Object.assign(shown, { src: original.src, hidden: false });
    if (!box) return;
    const [left, top, width, height] = box.split(" ").map((share) => `${100 * share}%`);
    Object.assign(outline.style, { left, top, width, height });
    outline.hidden = false;
  };
  byId("viewer-caption").replaceChildren(make("strong", {}, describe(row)), make("br"), photos.path[row]);
  byId("viewer").showModal();
}
byId("viewer").onclick = () => byId("viewer").close();

// As owcd.fileio.tables writes it: an apostrophe keeps a spreadsheet from running a name.
function csvCell(value) {
  const text = String(value).replace(/^(?='*(\s*[=+\-@]|[\t\r]))/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function download(name, rows, advice, command) {
  const text = "\ufeff" + rows.map((row) => row.map(csvCell).join(",") + "\r\n").join("");
  make("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
  byId("saved-title").textContent = `${name} is with your downloads`;
  byId("saved-advice").textContent = advice;
  byId("saved-command").textContent = command;
  byId("saved").showModal();
}
