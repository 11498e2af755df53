// Many photos with a bar of actions: a class's photos, or those like one. A burst is one stack.
// An edit marks its tiles and moves none.

let stacksBursts = true;

// `key` is the class whose photos these are, or null if they are of any.
function sheet(content, key, emptyText) {
  const bursts = content.stacks.map((stack) => stack.map(([path, id, pile, given]) =>
    ({ path, id, caption: path, pile: content.piles[pile], given, now: null })));
  const stacks = stacksBursts ? bursts : bursts.flat().map((photo) => [photo]);
  const isOpen = (photo) => !photo.given && photo.now === null;
  const bar = make("div", { className: "actions" });
  let actions = [];

  const view = grid({
    items: stacks,
    fill(stack, tile) {
      tile.title = tile.ariaLabel = stack[0].path;
      tile.classList.toggle("stack", stack.length > 1);
      tile.append(picture(stack[0].id), make("span", { className: "tag" }),
        make("span", { className: "zoom", title: "Enlarge" }, stack.length > 1 ? `×${stack.length}` : "+"));
    },
    mark([photo], tile) {
      const label = photo.now ?? photo.pile;
      const isElsewhere = label !== key;
      tile.classList.toggle("done", !isOpen(photo));
      tile.classList.toggle("moved", isElsewhere && key !== null);
      const tick = isOpen(photo) ? "" : isElsewhere && key !== null ? "→ " : "✓ ";
      tile.querySelector(".tag").textContent = (tick + (isElsewhere ? label : "")).trim();
    },
    onChange: drawBar,
    onOpen(at) {
      const places = stacks.flatMap((stack, place) => stack.map(() => place));
      enlarge(stacks.flat(), places.indexOf(at), (shown) => view.moveTo(places[shown]));
    },
  });

  function send(route, photos, body, describe) {
    save(route, { paths: photos.map((photo) => photo.path), since: content.revision, ...body }, (reply) => {
      const taken = new Set(reply.taken);
      const own = photos.filter((photo) => !taken.has(photo.path));
      const [label, text] = describe(reply, countOfItems(own.length));
      noteEdit(reply, text, { sheet: bar, marks: own.map((photo) => [photo, photo.now]) });
      for (const photo of photos) photo.now = taken.has(photo.path) ? "another tab's label" : label;
      view.clear();
      view.element.focus({ preventScroll: true });
    });
  }

  const confirm = (photos) =>
    send("label", photos, { name: key, basis: "confirmed" }, (_, count) => [key, `${count} confirmed as ${key}`]);
  const move = (photos) => pickName(`Label ${countOfItems(photos.length)} as…`, "They count as your labels from now on.",
    (name) => send("label", photos, { name, basis: "moved" }, (_, count) => [name, `${count} moved to ${name}`]));
  const split = (photos) =>
    send("split", photos, { discard: false }, ({ group }, count) => [group, `${count} split off as ${group}`]);
  const discard = (photos) => confirmDialog(`Discard ${countOfItems(photos.length)}?`,
    "They and photos like them get no label and stay out of the counts. No file is deleted, and you can restore them.",
    "Discard", () => send("split", photos, { discard: true }, (_, count) => ["discarded", `${count} discarded`]));

  function drawBar() {
    const { cursor, selected } = view;
    const chosen = (selected.length ? selected : cursor < 0 ? [] : [cursor]).flatMap((at) => stacks[at]);
    const upToHere = stacks.slice(0, cursor + 1).flat().filter(isOpen);
    const count = upToHere.length ? ` (${number(upToHere.length)})` : "";
    actions = [
      key === null
        ? { text: `Label up to here${count}`, key: "R", photos: upToHere, run: move }
        : { text: `Right up to here${count}`, key: "R", photos: upToHere, run: confirm },
      ...(key === null ? [] : [{ text: "Confirm", key: "C", photos: chosen, run: confirm }]),
      { text: "Move to…", key: "M", photos: chosen, run: move },
      { text: "Split off", key: "S", photos: chosen, run: split },
      { text: "Discard", key: "D", photos: chosen, run: discard },
      { text: "Similar", key: "F", photos: stacks[cursor] ?? [], run: ([{ id }]) => { location.hash = routeTo("similar", { id }); } },
    ];
    const hasGaps = selected.at(-1) - selected[0] >= selected.length;
    bar.replaceChildren(
      ...actions.map(({ text, key: hint, photos, run }, at) =>
        button(text, () => run(photos), { key: hint, disabled: !photos.length, className: at ? "" : "primary reach" })),
      make("span", { className: "selection muted" },
        selected.length ? `${countOfItems(chosen.length)} selected` : cursor < 0 ? "Click a photo, or use the arrow keys." : "",
        hasGaps ? button("Add those between", () => view.fillBetween(), { className: "link" }) : "",
        selected.length ? button("Clear", () => view.clear(), { className: "link" }) : ""));
  }

  function toggleStacks() {
    stacksBursts = !stacksBursts;
    showScreen();
  }

  drawBar();
  const hasBursts = bursts.some((burst) => burst.length > 1);
  return {
    elements: stacks.length ? [view.element, bar] : [make("div", { className: "empty" }, muted(emptyText, "p"))],
    tools: make("span", { className: "tools" },
      hasBursts ? button(stacksBursts ? "Unstack" : "Stack", toggleStacks, { key: "B", title: "Show each burst as one tile, or frame by frame" }) : "",
      button("−", () => view.resize(-1), { ariaLabel: "Smaller tiles", className: "resize" }),
      button("+", () => view.resize(1), { ariaLabel: "Larger tiles", className: "resize" })),
    showUndone({ sheet: source, marks }) {
      if (source !== bar) return false;
      for (const [photo, before] of marks) photo.now = before;
      view.changed();
      return true;
    },
    onKey(event) {
      const action = actions.find((each) => each.key === event.key.toUpperCase());
      if (action) { if (action.photos.length && !event.repeat) action.run(action.photos); }
      else if (event.key === "b" && hasBursts) toggleStacks();
      else return view.onKey(event);
      return true;
    },
  };
}
