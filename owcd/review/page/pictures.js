// Loading pictures a few at a time, and the viewer that enlarges one.

// A browser opens six connections to a server. Slow pictures must leave one free for answers.
const MOST_LOADING = 3;
const loaded = new Set();
let [waiting, loading] = [[], 0];

const fileOf = (path) => path.replace(/#box=[\d. ]+$/, "");
const pictureUrl = (id, size) => address(`/photos/${id}/${size}`);

function picture(id, alt = "", size = "small") {
  const image = make("img", { alt, decoding: "async", draggable: false });
  const url = pictureUrl(id, size);
  image.onerror = () => {
    const retry = () => { missing.replaceWith(image); image.src = pictureUrl(id, size); };
    const missing = make("span", { className: "missing", retry }, "Cannot be shown");
    image.replaceWith(missing);
  };
  if (loaded.has(url)) {
    image.src = url;
  } else {
    waiting[size === "small" ? "push" : "unshift"]({ image, url });
    setTimeout(loadNext);
  }
  return image;
}

function loadNext() {
  while (loading < MOST_LOADING && waiting.length) {
    const { image, url, isAhead } = waiting.shift();
    if (!image.isConnected && !isAhead) continue; // scrolled past
    loading += 1;
    const done = (event) => {
      if (event.type === "load") loaded.add(url);
      loading -= 1;
      loadNext();
    };
    image.addEventListener("load", done);
    image.addEventListener("error", done);
    image.src = url;
  }
}

function loadAhead(id, size = "large") {
  const url = pictureUrl(id, size);
  if (loaded.has(url) || waiting.some((each) => each.url === url)) return;
  waiting.push({ image: make("img"), url, isAhead: true });
  setTimeout(loadNext);
}

const retryPictures = () => document.querySelectorAll(".missing").forEach((missing) => missing.retry());

// `photos` are { id, path, caption }. `onMove` hears of the place that is shown. `commands(photo)`
// act on the photo that is shown, and `tagOf(photo)` says what has become of it.
function enlarge(photos, start, { onMove = () => {}, commands = () => [], tagOf = () => "" } = {}) {
  const viewer = byId("viewer");
  const stage = viewer.querySelector(".stage");
  const size = data.hasMoreToShow ? "whole" : "large";
  let at;
  function drawCaption() {
    viewer.querySelector(".caption span").textContent = photos[at].caption;
    viewer.querySelector(".caption strong").textContent = tagOf(photos[at]);
  }
  function draw() {
    drawCaption();
    viewer.querySelector(".commands").replaceChildren(...commands(photos[at]).map(commandButton));
  }
  function show(place) {
    at = Math.max(0, Math.min(photos.length - 1, place));
    const { id, caption } = photos[at];
    stage.classList.remove("zoomed");
    stage.replaceChildren(picture(id, caption, size));
    if (photos[at + 1]) loadAhead(photos[at + 1].id, size);
    onMove(at);
    draw();
  }
  function zoom(x = 0.5, y = 0.5) {
    stage.classList.toggle("zoomed");
    stage.scrollTo(x * stage.scrollWidth - stage.clientWidth / 2, y * stage.scrollHeight - stage.clientHeight / 2);
  }
  for (const control of viewer.querySelectorAll("[data-step]")) {
    const step = Number(control.dataset.step);
    control.hidden = Boolean(step) && photos.length < 2;
    control.onclick = () => (step ? show(at + step) : viewer.close());
  }
  stage.onclick = (event) => zoom(event.clientX / stage.clientWidth, event.clientY / stage.clientHeight);
  viewer.takesKey = (event) => {
    const moves = [["ARROWLEFT", () => show(at - 1)], ["ARROWRIGHT", () => show(at + 1)], ["Z", zoom], [" ", () => viewer.close()]];
    return runCommand([...moves.map(([key, run]) => ({ key, run })), ...commands(photos[at])], event);
  };
  viewer.showModal();
  show(start);
  return { draw, drawCaption };
}
