// What surrounds the stage: the legend, the details, the search and the keys.

const MAX_ROWS = 40;
const COSTLIEST = 8;
const ZOOM_STEP = 1.25;
const PAN_STEP = 80;

const operatorBoxes = boxes.filter((box) => box.op !== null);
const grouped = (number) => number.toLocaleString("en");
const note = (text) => element("p", "note", text);
const labelOf = (box) => `${box.title} ${box.name}`.trim();

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

function row(swatch, label, figure, onClick) {
  const chip = element("i");
  chip.style.background = swatch?.fill ?? "none";
  const texts = [element("span", "", label), element("small", "", figure)];
  const made = button("row", onClick, chip, ...texts);
  made.title = label;
  return made;
}

const linkTo = (box, figure = "") => row(swatchOf(box), labelOf(box), figure, () => goTo(box));

function shortened(items, show) {
  const rest = items.length - MAX_ROWS;
  const shown = items.slice(0, MAX_ROWS).flatMap(show);
  return rest > 0 ? [...shown, note(`and ${grouped(rest)} more`)] : shown;
}

function section(title, children) {
  return children.length > 0 ? [element("h3", "", title), ...children] : [];
}

function table(pairs) {
  const cells = ([name, value]) => [element("dt", "", name), element("dd", "", value)];
  return pairs.length > 0 ? [element("dl", "", ...shortened(pairs, cells))] : [];
}

// Each with the boxes at the other ends of its arrows.
function describeTensors(box, indices, end) {
  return shortened(indices, (index) => {
    const { name, type, size } = tensorOf(index);
    const arrows = box.arrows.filter((arrow) => arrow.tensor === index && arrow[end] !== box);
    return [
      element("div", "tensor", [name, `${type}  ${size}`].filter(Boolean).join("\n")),
      ...shortened(arrows, (arrow) => linkTo(arrow[end])),
    ];
  });
}

function describeOperator(box) {
  const { name, origin, macs, properties } = model.operators[box.op];
  const facts = [["name", name], ["origin", origin], ["MACs", macs > 0 ? grouped(macs) : ""]];
  const others = model.colourings.filter((each) => each !== state.colouring);
  const said = new Set();
  const marksIn = ({ caption, badges, details }) => {
    const words = [badges[box.op], ...details[box.op]].join();
    if (said.has(words)) return [];
    said.add(words);
    const summary = badges[box.op] ? [element("p", "", badges[box.op])] : [];
    return section(caption, [...summary, ...shortened(details[box.op], note)]);
  };
  return {
    above: [
      ...table(facts.filter(([, value]) => value)),
      ...marksIn(state.colouring),
      ...section("Attributes and constants", table(properties)),
    ],
    below: others.flatMap(marksIn),
  };
}

function select(box) {
  state.selected = box;
  const details = byId("details");
  details.hidden = box === null;
  redraw();
  if (box === null) return;
  const close = button("", () => select(null), "×");
  close.ariaLabel = "Close";
  const { above, below } =
    box.op === null ? { above: table([["name", box.name]]), below: [] } : describeOperator(box);
  details.replaceChildren(
    close,
    element("h2", "", box.title),
    ...above,
    ...section("Inputs", describeTensors(box, box.inputs, "from")),
    ...section("Outputs", describeTensors(box, box.outputs, "to")),
    ...below,
  );
  details.scrollTop = 0;
}

// The details take room from the stage, and must not cover the box that was clicked.
function selectInPlace(box) {
  select(box);
  if (box === null) return;
  const beyond = screenX(box.x + box.w) + MARGIN - stage.clientWidth;
  if (beyond > 0) panBy(clamp(screenX(box.x) - MARGIN, 0, beyond), 0);
}

function goTo(box) {
  select(box);
  reveal(box);
}

// From the selected box, or else from one end.
function step(among, direction) {
  if (among.length === 0) return;
  const at = among.indexOf(state.selected);
  const start = direction > 0 ? 0 : among.length - 1;
  goTo(among[at < 0 ? start : (at + direction + among.length) % among.length]);
}

let chosenSwatch = null;

function searchTextOf(box) {
  const tensors = box.outputs.map(tensorOf).flatMap(({ name, type }) => [name, type]);
  const { name, origin, properties } = model.operators[box.op] ?? { properties: [] };
  const attributes = properties.map((pair) => pair.join(" "));
  return [box.title, box.name, name, origin, ...tensors, ...attributes].join("\n").toLowerCase();
}

// A box matches if it has every word, and the colour that was chosen in the legend.
function updateMatches() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const isMatch = (box) => {
    if (box.kind === "region" || (chosenSwatch && swatchOf(box) !== chosenSwatch)) return false;
    box.searchText ??= searchTextOf(box);
    const badge = state.colouring.badges[box.op]?.toLowerCase() ?? "";
    return words.every((word) =>
      word.startsWith("type:")
        ? word === `type:${box.title.toLowerCase().replaceAll(" ", "_")}`
        : box.searchText.includes(word) || badge.includes(word),
    );
  };
  state.matches = words.length > 0 || chosenSwatch ? new Set(boxes.filter(isMatch)) : null;
  showPosition();
  repaint();
}

function showPosition() {
  const matches = [...(state.matches ?? [])];
  const at = matches.indexOf(state.selected);
  const text = `${at < 0 ? "" : `${at + 1} of `}${matches.length}${at < 0 ? " found" : ""}`;
  byId("found").textContent = state.matches ? text : "";
}

function stepMatches(direction) {
  step([...(state.matches ?? [])], direction);
  showPosition();
}

function search() {
  updateMatches();
  const [first] = state.matches ?? [];
  if (first) reveal(first);
}

function costliest() {
  const { name, amounts, badges } = state.colouring;
  if (!amounts) return [];
  const costed = operatorBoxes.filter((box) => amounts[box.op] > 0);
  const total = costed.reduce((sum, box) => sum + amounts[box.op], 0);
  costed.sort((a, b) => amounts[b.op] - amounts[a.op]);
  const addsUp = ["time", "cycles"].includes(name);
  const share = (op) => `${((100 * amounts[op]) / total).toFixed(1)}%`;
  const link = (box) => linkTo(box, addsUp ? share(box.op) : badges[box.op]);
  return section(addsUp ? "Costliest" : "Highest", costed.slice(0, COSTLIEST).map(link));
}

function commonest() {
  if (state.colouring.name !== "type") return [];
  const types = new Map();
  for (const box of operatorBoxes)
    types.set(box.title, [box, (types.get(box.title)?.[1] ?? 0) + 1]);
  const link = ([box, count]) =>
    row(swatchOf(box), box.title, grouped(count), () => {
      byId("search").value = `type:${box.title.replaceAll(" ", "_")}`;
      search();
    });
  return section("Operators", shortened([...types.values()].sort((a, b) => b[1] - a[1]), link));
}

function showLegend() {
  const { caption, notes, swatches } = state.colouring;
  const keys = swatches.filter((swatch) => swatch.listed);
  const rows = keys.map((swatch) =>
    row(swatch, swatch.label, grouped(swatch.count), () => {
      chosenSwatch = chosenSwatch === swatch ? null : swatch;
      rows.forEach((each, i) => (each.ariaPressed = keys[i] === chosenSwatch));
      search();
    }),
  );
  byId("key").replaceChildren(
    element("h2", "", caption),
    ...shortened(notes, note),
    ...rows,
    ...costliest(),
    ...commonest(),
  );
}

function colourBy(colouring) {
  state.colouring = colouring;
  chosenSwatch = null;
  for (const each of model.colourings) each.tab.ariaPressed = each === colouring;
  showLegend();
  select(state.selected);
  updateMatches();
}

function addTabs() {
  for (const colouring of model.colourings) {
    colouring.tab = button("", () => colourBy(colouring), colouring.name);
    colouring.tab.title = colouring.caption;
    byId("colourings").append(colouring.tab);
  }
  for (const [name, reason] of model.missing) {
    const explain = () => {
      showLegend();
      byId("key").prepend(element("h2", "", `No colouring by ${name}`), note(reason));
    };
    const tab = button("missing", explain, name);
    tab.title = reason;
    byId("colourings").append(tab);
  }
}

function clear() {
  byId("search").value = "";
  select(null);
  colourBy(state.colouring);
  stage.focus();
}

function nextColouring() {
  const { colourings } = model;
  colourBy(colourings[(colourings.indexOf(state.colouring) + 1) % colourings.length]);
}

const KEYS = new Map([
  ["ArrowLeft", () => panBy(-PAN_STEP, 0)],
  ["ArrowRight", () => panBy(PAN_STEP, 0)],
  ["ArrowUp", () => panBy(0, -PAN_STEP)],
  ["ArrowDown", () => panBy(0, PAN_STEP)],
  ["PageUp", () => panBy(0, PAN_STEP - stage.clientHeight)],
  ["PageDown", () => panBy(0, stage.clientHeight - PAN_STEP)],
  ["Home", showStart],
  ["End", () => boxes.length > 0 && reveal(boxes.at(-1))],
  ["+", () => zoomBy(ZOOM_STEP)],
  ["=", () => zoomBy(ZOOM_STEP)],
  ["-", () => zoomBy(1 / ZOOM_STEP)],
  ["0", fit],
  ["1", () => zoomBy(1 / view.scale)],
  ["j", () => step(operatorBoxes, 1)],
  ["k", () => step(operatorBoxes, -1)],
  ["c", nextColouring],
  ["/", () => (byId("search").focus(), byId("search").select())],
  ["Escape", clear],
]);

function actionOf(event) {
  // The browser's own search would see only the cards on the screen.
  if (event.ctrlKey || event.metaKey) return event.key === "f" ? KEYS.get("/") : null;
  if (event.altKey) return null;
  if (event.key === "Enter" && event.target.tagName !== "BUTTON")
    return () => stepMatches(event.shiftKey ? -1 : 1);
  if (event.target === byId("search") && event.key !== "Escape") return null;
  return KEYS.get(event.key) ?? KEYS.get(event.key.toLowerCase());
}

function start() {
  const macs = model.operators.reduce((sum, operator) => sum + operator.macs, 0);
  const count = model.operators.length;
  document.title = byId("title").textContent = byId("title").title = model.title;
  byId("totals").textContent =
    `${grouped(count)} operator${count === 1 ? "" : "s"}` +
    (macs > 0 ? ` · ${grouped(macs)} MACs` : "");
  const clicks = {
    previous: () => stepMatches(-1),
    next: () => stepMatches(1),
    "zoom-in": KEYS.get("+"),
    "zoom-out": KEYS.get("-"),
    "zoom-level": KEYS.get("1"),
    fit,
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  byId("search").addEventListener("input", search);
  document.addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  addTabs();
  colourBy(state.colouring);
  startStage(selectInPlace);
  stage.focus();
}

start();
