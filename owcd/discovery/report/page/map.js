// The map, on a canvas so that it stays quick with tens of thousands of photos.

const canvas = byId("map-canvas");
const view = { zoom: 1, x: 0.5, y: 0.5, chosen: null }; // x and y: the centre, in the unit square
const MAP_UNITS = 4000;
const MARGIN = 24;
const bySize = [...cards.keys()];
const screenX = new Float32Array(photos.path.length);
const screenY = new Float32Array(photos.path.length);
const mapScale = () => [canvas.clientWidth, canvas.clientHeight].map((side) => (side - 2 * MARGIN) * view.zoom);

const median = (rows, along) => Float32Array.from(rows, (row) => along[row]).sort()[rows.length >> 1];

function drawMap() {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [scaleX, scaleY] = mapScale();
  for (let row = 0; row < screenX.length; row++) {
    screenX[row] = width / 2 + (photos.place[2 * row] / MAP_UNITS - view.x) * scaleX;
    screenY[row] = height / 2 + (photos.place[2 * row + 1] / MAP_UNITS - view.y) * scaleY;
  }
  const radius = Math.max(1.1, Math.min(5, 110 * view.zoom / Math.sqrt(screenX.length)));
  const picked = view.chosen === null ? bySize : [view.chosen];
  for (const index of [...bySize.filter((each) => !picked.includes(each)), ...picked]) {
    pen.fillStyle = picked.includes(index) ? colourOf(index) : "#86948d40";
    pen.globalAlpha = 0.8;
    for (const row of cards[index].rows) {
      if (radius < 2) {
        pen.fillRect(screenX[row] - radius, screenY[row] - radius, 2 * radius, 2 * radius);
      } else {
        pen.beginPath();
        pen.arc(screenX[row], screenY[row], radius, 0, 7);
        pen.fill();
      }
    }
  }
  drawNames(pen, picked);
}

// Larger classes come first, and a name that would cover another is left out.
function drawNames(pen, picked) {
  Object.assign(pen, { globalAlpha: 1, font: `600 13px ${getComputedStyle(canvas).fontFamily}`,
    textAlign: "center", lineWidth: 4, lineJoin: "round", strokeStyle: "white", fillStyle: "#1d2723" });
  const taken = [];
  for (const index of picked) {
    const text = labelOf(cards[index].parts[0]).slice(0, 30);
    const [x, y] = [screenX, screenY].map((along) => median(cards[index].rows, along));
    const half = pen.measureText(text).width / 2 + 4;
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) continue;
    taken.push({ x, y, half });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

let redrawPending = false;
function redrawMap() {
  if (redrawPending) return;
  redrawPending = true;
  requestAnimationFrame(() => { redrawPending = false; drawMap(); });
}

// Returns the photo under the pointer, preferring one that has a picture in this file.
function photoAt({ offsetX, offsetY }) {
  let [best, least] = [null, 14];
  for (let row = 0; row < screenX.length; row++) {
    if (view.chosen !== null && cardOf[photos.class[row]] !== view.chosen) continue;
    const distance = Math.hypot(screenX[row] - offsetX, screenY[row] - offsetY);
    if (distance >= least) continue;
    const cost = distance + (data.pictures[row] ? 0 : 4);
    if (cost < least) [best, least] = [row, cost];
  }
  return best;
}

function moveView(zoom, x, y) {
  view.zoom = Math.max(1, Math.min(32, zoom));
  const inside = (centre) => Math.max(0.5 / view.zoom, Math.min(1 - 0.5 / view.zoom, centre));
  Object.assign(view, { x: inside(x), y: inside(y) });
  redrawMap();
}

let dragged = 0;
canvas.onpointerdown = () => { dragged = 0; };
canvas.onpointermove = (event) => {
  const tip = byId("map-tip");
  const row = event.buttons ? null : photoAt(event);
  tip.hidden = row === null;
  if (event.buttons) {
    const [scaleX, scaleY] = mapScale();
    dragged += Math.hypot(event.movementX, event.movementY);
    moveView(view.zoom, view.x - event.movementX / scaleX, view.y - event.movementY / scaleY);
  } else if (row !== null) {
    const picture = make("img", { src: thumbnailOf(row) || originalOf(row), onerror: () => picture.remove() });
    tip.replaceChildren(picture, make("strong", {}, describe(row)), make("br"), muted(photos.path[row]));
    tip.style.left = `${event.offsetX + (event.offsetX > canvas.clientWidth / 2 ? -208 : 16)}px`;
    tip.style.top = `${Math.min(event.offsetY, canvas.clientHeight - 240)}px`;
  }
};
canvas.onpointerleave = () => { byId("map-tip").hidden = true; };
canvas.onclick = (event) => { if (dragged < 5 && photoAt(event) !== null) enlarge(photoAt(event)); };
byId("zoom-in").onclick = () => moveView(view.zoom * 2, view.x, view.y);
byId("zoom-out").onclick = () => moveView(view.zoom / 2, view.x, view.y);

for (const index of bySize) {
  const button = make("button", { ariaPressed: "false" }, swatch(colourOf(index)),
    liveText("span", {}, () => cardTitle(index)), muted(number(cards[index].rows.length)));
  button.onclick = () => {
    view.chosen = view.chosen === index ? null : index;
    for (const each of byId("map-key").children) each.ariaPressed = each === button && view.chosen !== null;
    redrawMap();
  };
  byId("map-key").append(button);
}
afterEdit.push(redrawMap);
new ResizeObserver(redrawMap).observe(canvas);
