// One photo at a time, with names one key away. Questions, doubts and the audit all ask this way.

// `plan` says where the cards come from and how an answer is saved:
//   fetch() -> { cards, left, revision }, and empty() -> what to show when there is no card
//   heading(card), options(card) -> [{ name, share, note }], extras(card) -> further elements
//   progress(left), the basis of its labels, and isBlind
function asker(plan, first) {
  const element = make("section", { className: "asker" });
  const answered = new Set();
  let [cards, left, choose, typeName, requests] = [[], 0, [], null, 0];

  // The card on the screen stays, whatever the model thinks now.
  function take(content) {
    const fresh = content.cards.map((card) => ({ ...card, since: content.revision }))
      .filter((card) => !answered.has(card.path) && card.path !== cards[0]?.path);
    const wasEmpty = !cards.length;
    [cards, left] = [[...cards.slice(0, 1), ...fresh], content.left];
    if (wasEmpty) draw();
    if (cards[1]) loadAhead(cards[1].id);
  }

  async function refill() {
    const request = (requests += 1);
    const content = await plan.fetch();
    if (request === requests && element.isConnected) take(content);
  }

  function answer(name) {
    const [card] = cards;
    const body = { paths: [card.path], name, basis: plan.basis, since: card.since };
    save("label", body, async (reply) => {
      noteEdit(reply, name ?? "can't tell", { name, card, asker: element });
      answered.add(card.path);
      [cards, left] = [cards.filter((each) => each !== card), left - 1];
      if (name && !pileOf(name)) app.overview.piles.push({ key: name, name, photos: 0, given: 0, cover: card.id });
      if (cards.length) draw();
      else [choose, typeName] = [[], null];
      await refill();
    });
  }

  function option({ name, share, note }, key) {
    const bar = make("i", { className: "share" });
    bar.style.width = `${100 * (share ?? 0)}%`;
    return make("button", { className: "option", onclick: () => answer(name), ariaKeyShortcuts: key }, bar, keyHint(key),
      plan.isBlind ? "" : cover(pileOf(name)), make("span", { className: "name" }, name),
      muted(note ?? (share >= 0.005 ? percent(100 * share) : "")));
  }

  function frameStrip(frames) {
    if (frames.length < 2) return "";
    return make("div", { className: "frames" }, muted(`Burst of ${frames.length}`), ...frames.map((frame, at) =>
      make("button", { className: frame.path === cards[0].path ? "own" : "", onclick: () => enlarge(frames, at) },
        picture(frame.id, frame.path))));
  }

  function framesOf(card) {
    const frames = card.frames?.some(([path]) => path === card.path) ? card.frames : [[card.path, card.id]];
    // A file's name or folder may hint at its class.
    return frames.map(([path, id]) => ({ path, id, caption: plan.isBlind ? "" : path }));
  }

  function showLarge() {
    const frames = framesOf(cards[0]);
    enlarge(frames, frames.findIndex((frame) => frame.path === cards[0].path));
  }

  function draw() {
    const [card] = cards;
    element.dataset.photo = card?.id ?? "";
    if (!card) {
      [choose, typeName] = [[], null];
      return element.replaceChildren(plan.empty());
    }
    const options = plan.options(card).slice(0, 9);
    const field = nameField({
      piles: namedPiles, onPick: answer, hasCovers: !plan.isBlind, label: options.length ? "Type another name" : "Type a name",
    });
    choose = [null, ...options.map((each) => each.name)];
    typeName = () => field.input.focus();
    element.replaceChildren(
      make("div", { className: "subject" },
        make("button", { className: "stage", onclick: showLarge, ariaLabel: "Enlarge" }, picture(card.id, "", "large")),
        frameStrip(framesOf(card))),
      make("div", { className: "panel" },
        plan.progress(left), make("h1", {}, plan.heading(card)),
        ...options.map((each, at) => option(each, String(at + 1))), field.element,
        make("button", { className: "option quiet", onclick: () => answer(null), ariaKeyShortcuts: "0" },
          keyHint("0"), "Can't tell"),
        ...plan.extras(card)));
  }

  take(first);
  return {
    element,
    showFit: refill,
    showUndone({ card, asker: source }) {
      if (source !== element) return false;
      answered.delete(card.path);
      [cards, left] = [[{ ...card, since: app.overview.revision }, ...cards], left + 1];
      draw();
      return true;
    },
    onKey(event) {
      // On a French keyboard the digits need Shift, so their place counts too.
      const digit = /^\d$/.test(event.key) ? event.key : !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
      if (!typeName) return false;
      if (event.key === " ") showLarge();
      else if (event.key === "/") typeName();
      else if (digit) { if (choose[digit] !== undefined && !event.repeat) answer(choose[digit]); }
      else {
        if (/^\p{L}$/u.test(event.key)) typeName(); // and the letter goes into the field
        return false;
      }
      return true;
    },
  };
}

function emptyScreen(title, text) {
  return make("div", { className: "empty" }, make("h1", {}, title), muted(text, "p"));
}
