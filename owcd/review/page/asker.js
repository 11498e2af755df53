// One photo at a time, with names one key away. Questions, doubts and the audit all ask this way.

const TYPING_MS = 600; // a letter that follows a digit so soon belongs to the same name

// `plan` says where the cards come from and how an answer is saved:
//   name, fetch() -> { cards, left, revision }, and empty() -> what to show when there is no card
//   heading(card), options(card) -> [{ name, share, note }], extras(card) -> further elements
//   progress(left), fields(card, name) -> the rest of an answer's request, and isBlind
function asker(plan, first) {
  const element = make("section", { className: "asker" });
  let [cards, left, requests] = [[], 0, 0];
  let view = null; // of the first card: see `cardView`
  let saving = null; // the answer that is on its way
  let digits = null; // that were pressed just now, and may turn out to begin a name

  // The card on the screen stays, whatever the model thinks now, and so does the next, which is loaded.
  function take(content) {
    const fresh = content.cards.map((card) => ({ ...card, since: content.revision }));
    const kept = cards.slice(0, plan.keepsNext ? 2 : 1);
    const wasEmpty = !cards.length;
    [cards, left] = [[...kept, ...fresh.filter((card) => !kept.some(({ path }) => path === card.path))], content.left];
    if (wasEmpty) draw();
    else if (cards[1]) loadAhead(cards[1].id);
  }

  async function refill() {
    const request = (requests += 1);
    const content = await plan.fetch();
    const isCurrent = request === requests && content.revision >= app.savedRevision && !app.unsaved;
    if (isCurrent && element.isConnected) take(content);
  }

  function draw() {
    const [card] = cards;
    remember({ asked: { ...memory.asked, [plan.name]: card?.path } });
    element.dataset.photo = card?.id ?? "";
    view = card && cardView(plan, card, left, pick);
    element.replaceChildren(...(view ? view.elements : [plan.empty()]));
    if (cards[1]) loadAhead(cards[1].id);
  }

  function putBack(card) {
    if (cards[0] === card) return;
    [cards, left] = [[card, ...cards.filter(({ path }) => path !== card.path)], left + 1];
    card.wasSeen = true;
    draw();
  }

  // Returns the answer, which gets its `entry` once it is saved.
  function send(name) {
    const [card] = cards;
    const answer = {};
    const isNew = name && !pileOf(name);
    save("label", { paths: [card.path], name, since: card.since, ...plan.fields(card, name) }, {
      begin() { saving = answer; },
      failed() { if (saving === answer) saving = null; },
      done(reply) {
        answer.entry = reply.entry;
        if (saving !== answer) return; // it is being taken back
        saving = null;
        noteEdit(reply, `${name ?? "can't tell"}${isNew ? ", a new class" : ""}`, { card, asker: element, asked: { [plan.name]: card.path } });
        if (isNew) app.overview.piles.push({ key: name, name, photos: 0, given: 0, cover: card.id });
        [cards, left] = [cards.filter((each) => each !== card), left - 1];
        draw();
        if (cards.length < 3) refill();
      },
    });
    return answer;
  }

  // To type a name takes longer than a glance, and the field is a new one for each photo.
  function pick(name, isTyped = false) {
    digits = null;
    return !saving && (isTyped ? view.isShown() : view.wasSeen()) ? send(name) : null;
  }

  // What looked like an answer was the start of a name, such as "4x4". Go back, and let it be typed.
  function typeOn(text) {
    const { card, answer } = digits;
    [digits, saving] = [null, null];
    if (answer) {
      const withdraw = () => inTurn(async () => {
        if (answer.entry && await takeBack(answer, withdraw)) tell("You went on typing, so the digit was no answer.");
      });
      withdraw();
    }
    putBack(card);
    view.field.type(text);
  }

  // Returns whether the key continues the digits that were pressed just now.
  function continuesDigits(event) {
    if (!digits || performance.now() - digits.time > TYPING_MS) return false;
    const digit = digitOf(event);
    if (digit && !saving && view?.wasSeen()) return false;
    if (digit === digits.text.at(-1)) Object.assign(digits, { text: digits.text + digit, time: performance.now() });
    else if (digit || event.key.length === 1) typeOn(digits.text + (digit ?? event.key));
    else if (event.key === "Enter" && digits.text.length > 1) {
      typeOn(digits.text);
      view.field.enter();
    } else return false;
    return true;
  }

  function pressDigit(digit) {
    const name = digit === "0" && !beginsAName(digit) ? null : view.nameOf(digit);
    if (name === undefined) return view.field.type(digit);
    const [card] = cards;
    digits = { answer: pick(name), card, text: digit, time: performance.now() };
  }

  take(first);
  return {
    element,
    showOverview() {
      view?.drawOptions();
      refill();
    },
    showUndone({ card, asker: source }) {
      if (source !== element) return false;
      digits = null;
      putBack(card);
      return true;
    },
    takesKey: continuesDigits,
    onKey(event) {
      if (!view || saving) return event.key.length === 1;
      if (event.key === " ") view.enlarge();
      else if (event.key === "+") view.count();
      else if (event.key === "/") view.field.type("");
      else if (event.key === "ArrowDown") { view.field.type(""); view.field.stepDown(); }
      else if (digitOf(event)) pressDigit(digitOf(event));
      else {
        if (event.key.length === 1 || ["Dead", "Process"].includes(event.key)) view.field.type(""); // and the key goes there
        return false;
      }
      return true;
    },
  };
}

function emptyScreen(title, text) {
  return make("div", { className: "empty" }, make("h1", {}, title), muted(text, "p"));
}
