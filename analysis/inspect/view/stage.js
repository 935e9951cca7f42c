"use strict";
// Draws the graph, and moves over it. A canvas has the shapes, and only the boxes that are on the
// screen and large enough to read become elements, so a graph of any size stays quick.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const [world, ...boxes] = model.boxes;
const stage = byId("stage");

const MAX_SCALE = 3;
const FAR_SCALE = 0.6; // Below it, cards have only titles.
const CARD_SCALE = 0.25; // Below it, there are no cards.
const MARGIN = 28;
const DRAG_PIXELS = 4;

const state = {
  colouring: model.colourings[model.shown],
  selected: null,
  matches: null, // The boxes that are not dimmed, or null for all.
};
// The point of the graph at the top left of the stage, and screen pixels to one of its own.
const view = { x: 0, y: 0, scale: 1 };

// The only way that a model's text gets into the page: as text nodes.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const themeColour = (name) => getComputedStyle(stage).getPropertyValue(name);
const isDimmed = (box) => state.matches !== null && !state.matches.has(box);

function swatchOf(box) {
  return box.op === null ? null : state.colouring.swatches[state.colouring.swatchOf[box.op]];
}

function tensorOf(index) {
  const [name, type, size] = model.tensors[index];
  return { name, type, size };
}

for (const box of model.boxes) box.arrows = [];
for (const arrow of model.arrows) {
  arrow.from = model.boxes[arrow.from];
  arrow.to = model.boxes[arrow.to];
  arrow.tensor = arrow.from.outputs[arrow.port];
  arrow.from.arrows.push(arrow);
  arrow.to.arrows.push(arrow);
}

function makeCard(box) {
  const head = element("div", "head", element("span", "title", box.title));
  const card = element("div", "card", head);
  const swatch = swatchOf(box);
  if (swatch) {
    head.append(element("span", "badge", state.colouring.badges[box.op]));
    Object.assign(head.style, { background: swatch.fill, color: swatch.ink });
  }
  if (box.name) (swatch ? card : head).append(element(swatch ? "div" : "span", "name", box.name));
  card.append(...box.lines.map((line) => element("div", "", line)));
  card.style.height = `${box.card}px`;
  const types = box.outputs.map((i) => element("div", "", element("span", "", tensorOf(i).type)));
  const made = element("div", `box ${box.kind}`, card, element("div", "types", ...types));
  Object.assign(made.style, { width: `${box.w}px`, height: `${box.h}px` });
  return made;
}

let cards = new Map();

function showCards(visible) {
  const shown = new Map();
  for (const box of view.scale < CARD_SCALE ? [] : visible) {
    const card = cards.get(box) ?? byId("cards").appendChild(makeCard(box));
    const x = Math.round((box.x - view.x) * view.scale);
    const y = Math.round((box.y - view.y) * view.scale);
    card.style.transform = `translate(${x}px, ${y}px) scale(${view.scale})`;
    card.classList.toggle("selected", box === state.selected);
    card.classList.toggle("dimmed", isDimmed(box));
    shown.set(box, card);
  }
  for (const [box, card] of cards) if (!shown.has(box)) card.remove();
  cards = shown;
  stage.classList.toggle("far", view.scale < FAR_SCALE);
}

// Clears a canvas, and returns a context that draws in CSS pixels.
function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// Canvases have only single precision, so these work in screen coordinates.
const screenX = (x) => (x - view.x) * view.scale;
const screenY = (y) => (y - view.y) * view.scale;

function drawArrows(context, arrows, colour, width) {
  const head = view.scale < CARD_SCALE ? 0 : (3 + width) * view.scale;
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = width * clamp(view.scale, 0.6, 2);
  for (const { from, route } of arrows) {
    // A route starts below its tensor's type.
    let [x, y] = [screenX(route[0]), screenY(from.y + from.h)];
    context.beginPath();
    context.moveTo(x, y);
    for (let i = 0; i < route.length; i += 2) {
      const nextX = screenX(route[i]);
      const nextY = screenY(route[i + 1]) - (i + 2 === route.length ? 1.6 * head : 0);
      const middle = (y + nextY) / 2;
      if (nextX === x) context.lineTo(x, nextY);
      else context.bezierCurveTo(x, middle, nextX, middle, nextX, nextY);
      [x, y] = [nextX, nextY];
    }
    context.stroke();
    if (head === 0) continue;
    context.beginPath();
    context.moveTo(x - head, y);
    context.lineTo(x + head, y);
    context.lineTo(x, y + 1.6 * head);
    context.fill();
  }
}

function drawFrames(context, visible) {
  context.strokeStyle = themeColour("--arrow");
  for (const box of visible) {
    if (box.h === box.card) continue;
    context.setLineDash(box.kind === "region" ? [5, 4] : []);
    // Cut to the screen, as dashes take time even beyond it.
    const top = Math.max(screenY(box.y), -MARGIN);
    const bottom = Math.min(screenY(box.y + box.h), stage.clientHeight + MARGIN);
    context.beginPath();
    context.roundRect(screenX(box.x), top, box.w * view.scale, bottom - top, 6 * view.scale);
    context.stroke();
  }
  context.setLineDash([]);
}

// Boxes as plain colour, each at least `least` pixels across.
function drawBlocks(context, some, place, least) {
  const plain = themeColour("--arrow");
  // Those that match go on top.
  for (const dimmed of [true, false]) {
    context.globalAlpha = dimmed ? 0.15 : 1;
    for (const box of some) {
      if (box.kind === "region" || isDimmed(box) !== dimmed) continue;
      const [x, y, w, h] = place(box);
      const extra = Math.max(least - w, 0);
      context.fillStyle = swatchOf(box)?.fill ?? plain;
      context.fillRect(x - extra / 2, y, w + extra, Math.max(h, least / 2));
    }
  }
}

function overviewScales() {
  const { clientWidth, clientHeight } = byId("overview");
  return [(clientWidth - 12) / world.w, Math.min(clientHeight / world.h, 0.4)];
}

// It is stretched, since most graphs are far taller than wide.
function drawOverview() {
  const [sx, sy] = overviewScales();
  const place = (box) => [6 + box.x * sx, box.y * sy, box.w * sx, box.card * sy];
  drawBlocks(freshContext(byId("overview-canvas")), boxes, place, 3);
}

function drawOverviewWindow(right, bottom) {
  const [sx, sy] = overviewScales();
  const [left, top] = [Math.max(view.x, 0), Math.max(view.y, 0)];
  Object.assign(byId("overview-window").style, {
    left: `${2 + left * sx}px`,
    top: `${top * sy}px`,
    width: `${8 + (Math.min(right, world.w) - left) * sx}px`,
    height: `${(Math.min(bottom, world.h) - top) * sy}px`,
  });
}

function draw() {
  const right = view.x + stage.clientWidth / view.scale;
  const bottom = view.y + stage.clientHeight / view.scale;
  const visible = boxes.filter(
    ({ x, y, w, h }) => x < right && x + w > view.x && y < bottom && y + h + MARGIN > view.y,
  );
  const isVisible = ({ from, to }) =>
    from.y < bottom && to.y > view.y && (to.y - from.y - from.h) * view.scale > 1;
  const context = freshContext(byId("canvas"));
  drawFrames(context, visible);
  drawArrows(context, model.arrows.filter(isVisible), themeColour("--arrow"), 1.2);
  drawArrows(context, state.selected?.arrows.filter(isVisible) ?? [], themeColour("--accent"), 2.2);
  if (view.scale < CARD_SCALE) {
    const { scale } = view;
    const place = ({ x, y, w, card }) => [screenX(x), screenY(y), w * scale, card * scale];
    drawBlocks(context, visible, place, 3);
  }
  showCards(visible);
  drawOverviewWindow(right, bottom);
  const percent = 100 * view.scale;
  byId("zoom-level").textContent = `${percent < 1 ? percent.toPrecision(1) : Math.round(percent)}%`;
}

let pendingFrame = 0;

function redraw() {
  cancelAnimationFrame(pendingFrame);
  pendingFrame = requestAnimationFrame(draw);
}

// After the colouring, the matches or the theme have changed.
function repaint() {
  byId("cards").replaceChildren();
  cards = new Map();
  drawOverview();
  redraw();
}

// As nearly as it can without losing the graph, or scrolling far past either end.
function centreOn(x, y) {
  const [height, margin] = [stage.clientHeight / view.scale, MARGIN / view.scale];
  const ends = [-margin, world.h + margin - height];
  view.x = clamp(x, 0, world.w) - stage.clientWidth / view.scale / 2;
  view.y = clamp(y - height / 2, Math.min(...ends), Math.max(...ends));
  redraw();
}

function panBy(dx, dy) {
  centreOn(
    view.x + (stage.clientWidth / 2 + dx) / view.scale,
    view.y + (stage.clientHeight / 2 + dy) / view.scale,
  );
}

function fittingScale() {
  const room = (pixels) => Math.max(pixels - 2 * MARGIN, MARGIN);
  return Math.min(room(stage.clientWidth) / world.w, room(stage.clientHeight) / world.h, 1);
}

// What is at that point of the stage stays there.
function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const scale = clamp(view.scale * factor, Math.min(fittingScale(), CARD_SCALE), MAX_SCALE);
  view.x += x / view.scale - x / scale;
  view.y += y / view.scale - y / scale;
  view.scale = scale;
  panBy(0, 0);
}

function fit() {
  view.scale = fittingScale();
  centreOn(world.w / 2, world.h / 2);
}

function reveal(box) {
  if (view.scale < FAR_SCALE) view.scale = 1;
  centreOn(box.x + box.w / 2, box.y + box.card / 2);
}

// All of it if that is readable, and otherwise its top.
function showStart() {
  fit();
  if (view.scale >= 0.8) return;
  view.scale = clamp((stage.clientWidth - 2 * MARGIN) / world.w, 0.8, 1);
  const top = boxes.reduce((best, box) => (box.y < best.y ? box : best));
  const fitsAcross = world.w * view.scale <= stage.clientWidth;
  centreOn(fitsAcross ? world.w / 2 : top.x + top.w / 2, stage.clientHeight / view.scale / 2);
}

function pointIn(target, event) {
  const { left, top } = target.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

function boxAt(point) {
  const [x, y] = [view.x + point.x / view.scale, view.y + point.y / view.scale];
  const slack = 2 / view.scale;
  const spans = (start, length, at) => at >= start - slack && at <= start + length + slack;
  const isHit = (box) => spans(box.x, box.w, x) && spans(box.y, box.card, y);
  return boxes.find((box) => box.kind !== "region" && isHit(box)) ?? null;
}

// One pointer drags, and two also pinch. One that has hardly moved is a click.
function followPointers(onClick) {
  const pointers = new Map();
  let travel = 0;
  stage.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    stage.setPointerCapture(event.pointerId);
    travel = pointers.size > 0 ? Infinity : 0;
    pointers.set(event.pointerId, pointIn(stage, event));
  });
  stage.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const now = pointIn(stage, event);
    const other = [...pointers.values()].find((point) => point !== before);
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    pointers.set(event.pointerId, now);
    travel += distance(now, before);
    panBy((before.x - now.x) / pointers.size, (before.y - now.y) / pointers.size);
    if (!other) return;
    const factor = (distance(now, other) + 1) / (distance(before, other) + 1);
    zoomBy(factor, (now.x + other.x) / 2, (now.y + other.y) / 2);
  });
  stage.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < DRAG_PIXELS)
      onClick(boxAt(pointIn(stage, event)));
  });
  stage.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}

// A pinch on a touch pad comes as a wheel with Ctrl.
function followWheel(event) {
  event.preventDefault();
  const unit = [1, 16, stage.clientHeight][event.deltaMode];
  const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
  const { x, y } = pointIn(stage, event);
  if (event.ctrlKey || event.metaKey) zoomBy(Math.exp(-clamp(dy, -25, 25) / 100), x, y);
  else if (event.shiftKey && dx === 0) panBy(dy, 0);
  else panBy(dx, dy);
}

function followOverview(event) {
  if (event.buttons !== 1) return;
  byId("overview").setPointerCapture(event.pointerId);
  const { x, y } = pointIn(byId("overview"), event);
  const [sx, sy] = overviewScales();
  const fitsAcross = world.w * view.scale <= stage.clientWidth;
  centreOn(fitsAcross ? world.w / 2 : (x - 6) / sx, y / sy);
}

function startStage(onClick) {
  followPointers(onClick);
  stage.addEventListener("wheel", followWheel, { passive: false });
  byId("overview").addEventListener("pointerdown", followOverview);
  byId("overview").addEventListener("pointermove", followOverview);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  showStart();
  new ResizeObserver(() => {
    drawOverview();
    draw();
  }).observe(stage);
}
