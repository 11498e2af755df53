// A grid of any length, in which only the tiles in view exist. It keeps a cursor and a selection.

const GAP = 6;
const SPARE_ROWS = 2;
const TILE_SIZES = [84, 112, 150, 210, 300];
let tileSize = innerWidth < 760 ? 1 : 2;

// `items` is a list of anything. `fill(item, tile)` gives a tile its content, and `mark(at, tile)` its
// state. `onChange` hears when the user has moved the cursor or changed the selection.
function grid({ items, fill, mark, onChange, onOpen }) {
  const field = make("div", { className: "field" });
  const element = make("div", { className: "grid repeats", tabIndex: 0, role: "listbox", ariaLabel: "Photos", ariaMultiSelectable: true }, field);
  const [tiles, selected] = [new Map(), new Set()];
  let [columns, pitch, cursor, anchor] = [1, 1, -1, 0];
  let reachedBy = ""; // how the cursor came to its tile: by "click", "keys" or "viewer"

  function layOut() {
    if (!field.clientWidth) return;
    const firstShown = element.scrollTop / pitch * columns;
    columns = Math.max(1, Math.round(field.clientWidth / TILE_SIZES[tileSize]));
    const before = pitch;
    pitch = (field.clientWidth + GAP) / columns;
    field.style.height = `${Math.ceil(items.length / columns) * pitch}px`;
    field.style.setProperty("--tile", `${pitch - GAP}px`);
    if (pitch !== before) element.scrollTop = Math.floor(firstShown / columns) * pitch;
    tiles.forEach(place);
    draw();
  }

  function place(tile, at) {
    tile.style.translate = `${(at % columns) * pitch}px ${Math.floor(at / columns) * pitch}px`;
  }

  function paint(tile, at) {
    tile.ariaSelected = selected.has(at);
    tile.classList.toggle("cursor", at === cursor);
    tile.classList.toggle("reached", at <= cursor);
    mark(at, tile);
  }

  function draw() {
    const top = Math.floor(element.scrollTop / pitch);
    const first = Math.max(0, top - SPARE_ROWS) * columns;
    const end = Math.min(items.length, (top + Math.ceil(element.clientHeight / pitch) + 1 + SPARE_ROWS) * columns);
    for (const [at, tile] of tiles) if (at < first || at >= end) { tile.remove(); tiles.delete(at); }
    // Those in view come first, so that their pictures do.
    for (let count = 0; count < end - first; count += 1) {
      const at = first + (top * columns - first + count) % (end - first);
      if (tiles.has(at)) continue;
      const tile = make("div", { className: "tile", role: "option", id: `tile-${at}`, ariaPosInSet: at + 1, ariaSetSize: items.length });
      tile.dataset.at = at;
      fill(items[at], tile);
      place(tile, at);
      paint(tile, at);
      tiles.set(at, field.appendChild(tile));
    }
  }

  function changed(by = "keys") {
    reachedBy = by;
    tiles.forEach(paint);
    element.setAttribute("aria-activedescendant", cursor < 0 ? "" : `tile-${cursor}`);
    onChange();
  }

  function selectRange(from, to) {
    for (let at = Math.min(from, to); at <= Math.max(from, to); at += 1) selected.add(at);
  }

  function moveTo(at, extendsSelection, by) {
    if (!items.length) return;
    const target = Math.max(0, Math.min(items.length - 1, at));
    if (extendsSelection) {
      for (let was = Math.min(anchor, cursor); was <= Math.max(anchor, cursor); was += 1) selected.delete(was);
      selectRange(anchor, target);
    } else anchor = target;
    cursor = target;
    const top = Math.floor(cursor / columns) * pitch;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + pitch + 2 * GAP - element.clientHeight));
    draw();
    changed(by);
  }

  function toggle(at) {
    if (!selected.delete(at)) selected.add(at);
    [cursor, anchor] = [at, at];
  }

  const placeOf = (event) => Number(event.target.closest(".tile")?.dataset.at ?? -1);
  field.onclick = (event) => {
    const at = placeOf(event);
    if (at < 0) return;
    if (event.target.closest(".zoom")) return onOpen(at);
    const isDouble = event.detail === 2 && at === cursor && !event.shiftKey;
    if (event.shiftKey) selectRange(anchor, (cursor = at));
    else toggle(at); // the second click takes back what the first did
    changed(event.shiftKey ? "keys" : "click");
    if (isDouble) onOpen(at);
  };
  element.onscroll = draw;
  new ResizeObserver(layOut).observe(element);

  return {
    element,
    showInViewer: (at) => moveTo(at, false, "viewer"),
    repaint: () => tiles.forEach(paint),
    toggleCursor() { toggle(cursor); changed(); },
    deselect(isWanted) { for (const at of selected) if (isWanted(at)) selected.delete(at); },
    get reachedBy() { return reachedBy; },
    get cursor() { return cursor; },
    get selected() { return [...selected].sort((one, other) => one - other); },
    clear() { selected.clear(); changed(); },
    fillBetween() { selectRange(this.selected[0], this.selected.at(-1)); changed(); },
    resize(step) {
      tileSize = Math.max(0, Math.min(TILE_SIZES.length - 1, tileSize + step));
      layOut();
    },
    onKey(event) {
      const page = columns * Math.max(1, Math.floor(element.clientHeight / pitch));
      const steps = {
        ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns,
        PageUp: -page, PageDown: page, Home: -items.length, End: items.length,
      };
      if (Object.hasOwn(steps, event.key)) {
        moveTo(cursor < 0 && event.key !== "End" ? 0 : cursor + steps[event.key], event.shiftKey);
        element.focus({ preventScroll: true });
      } else if (event.key.toUpperCase() === "X" && cursor >= 0) this.toggleCursor();
      else if (event.key === " " && cursor >= 0) onOpen(cursor);
      else if (event.key === "Escape") this.clear();
      else if (event.key === "+" || event.key === "=") this.resize(1);
      else if (event.key === "-") this.resize(-1);
      else return false;
      return true;
    },
  };
}
