"use strict";
const { entries, features } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const MAP = { width: 640, height: 560, margin: 30 };
const BAR = 140;
const MOST_MATCHES = 30;

// Strings become text nodes, so that no name is ever read as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);
const number = (text) => html("td", { class: "number" }, text);

function link(entry) {
  const button = html("button", { type: "button" }, (entry.own ? "★ " : "") + entry.label);
  button.style.color = entry.colour;
  button.onclick = () => choose(entry);
  return button;
}

const onMap = (() => {
  const [x, y] = [0, 1].map((axis) => {
    const values = entries.map((entry) => entry.place[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, span: high - low || 1e-9 };
  });
  const scale = Math.min((MAP.width - 2 * MAP.margin) / x.span, (MAP.height - 2 * MAP.margin) / y.span);
  return ({ place }) => [MAP.width / 2 + (place[0] - x.middle) * scale, MAP.height / 2 - (place[1] - y.middle) * scale];
})();

function point(entry, radius, opacity) {
  const [x, y] = onMap(entry);
  const look = { class: "point", fill: entry.colour, opacity, transform: `translate(${x} ${y}) scale(${radius})` };
  const star = "0,-2 .5,-.7 1.9,-.6 .8,.3 1.2,1.6 0,.9 -1.2,1.6 -.8,.3 -1.9,-.6 -.5,-.7";
  const node = entry.own ? svg("polygon", { ...look, points: star }) : svg("circle", { ...look, r: 1 });
  node.append(svg("title", {}, [entry.label, entry.lineage].filter(Boolean).join(": ")));
  node.onclick = () => choose(entry);
  return node;
}

// Each label takes the nearest place that is free, and is left out if there is none.
function labelMap(labelled) {
  const taken = labelled.map(onMap).map(([x, y]) => ({ x: x - 5, y: y - 5, width: 10, height: 10 }));
  const overlaps = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  for (const [rank, entry] of labelled.entries()) {
    const [x, y] = onMap(entry);
    const text = svg("text", { fill: entry.colour, "font-weight": rank ? "normal" : "bold" }, entry.label);
    byId("map").append(text);
    const [width, height] = [text.getComputedTextLength(), 13];
    const places = [-6, -20, 8].flatMap((down) =>
      [11, -11 - width].map((right) => ({ x: x + right, y: y + down, width, height })),
    );
    const inside = places.filter((box) => box.x >= 0 && box.x + width <= MAP.width);
    const box = inside.find((place) => !taken.some((other) => overlaps(place, other))) || (rank ? null : inside[0]);
    if (box) {
      taken.push(box);
      filled(text, { x: box.x, y: box.y + 10 }, []);
    } else {
      text.remove();
    }
  }
}

function drawMap(chosen, near) {
  const [x, y] = onMap(chosen);
  const marked = [...new Set([chosen, ...entries.filter((entry) => entry.own), ...near])];
  byId("map").replaceChildren(
    ...near.map(onMap).map(([x2, y2]) => svg("line", { x1: x, y1: y, x2, y2, stroke: "#bbb" })),
    ...entries.filter((entry) => !marked.includes(entry)).map((entry) => point(entry, 3.5, 0.4)),
    ...marked.map((entry) => point(entry, 4.5, 1)).reverse(),
    svg("circle", { id: "chosen", cx: x, cy: y, r: 9, fill: "none", stroke: "black", "stroke-width": 1.5 }),
  );
  labelMap(marked);
}

function orderRow({ name, meaning, isShare }, chosen, near) {
  const [share, low, high, count, wals, differs] = chosen.orders[name];
  const at = (value) => 5 + value * (BAR - 10);
  const ticks = near.filter((entry) => name in entry.orders).map((entry) => at(entry.orders[name][0]));
  const bar = svg(
    "svg",
    { width: BAR, height: 14, "aria-hidden": true },
    svg("line", { x1: at(0), x2: at(1), y1: 7, y2: 7, stroke: "#ddd" }),
    ...ticks.map((x) => svg("line", { x1: x, x2: x, y1: 1, y2: 13, stroke: "#999" })),
    svg("rect", { x: at(low), width: at(high) - at(low), y: 4, height: 6, fill: chosen.colour, opacity: 0.35 }),
    svg("circle", { cx: at(share), cy: 7, r: 4, fill: chosen.colour }),
  );
  return html(
    "tr",
    { "data-feature": name },
    html("td", {}, isShare ? `${name}: ${meaning}` : meaning),
    html("td", {}, isShare ? bar : ""),
    number(isShare ? `${(100 * share).toFixed(1)}%` : share.toFixed(2)),
    number(count.toLocaleString("en")),
    html("td", differs ? { class: "differs" } : {}, (wals || "") + (differs ? " (differs)" : "")),
  );
}

function show(entry) {
  const near = entry.neighbours.map(([row]) => entries[row]);
  byId("name").textContent = entry.label;
  byId("facts").textContent = [entry.name, entry.lineage, `${entry.words.toLocaleString("en")} words`]
    .filter(Boolean)
    .join(" · ");
  byId("neighbours").replaceChildren(
    ...entry.neighbours.map(([row, distance]) =>
      html("tr", {}, html("td", {}, link(entries[row])), html("td", {}, entries[row].lineage), number(distance.toFixed(3))),
    ),
  );
  const sisters = entry.sisters.flatMap(([row, distance]) => [", ", link(entries[row]), ` ${distance.toFixed(3)}`]);
  const lead = "The same language, in other texts or another annotation: ";
  byId("sisters").replaceChildren(...(sisters.length ? [lead, ...sisters.slice(1)] : []));
  const counted = features.filter(({ name }) => name in entry.orders);
  byId("orders").replaceChildren(...counted.map((feature) => orderRow(feature, entry, near)));
  drawMap(entry, near);
}

// The address names the treebank, so that it can be shared and the back button works.
function choose(entry) {
  location.hash = new URLSearchParams({ treebank: entry.name }).toString();
  show(entry);
}

function showAddressed() {
  const name = new URLSearchParams(location.hash.slice(1)).get("treebank");
  show(entries.find((entry) => entry.name === name) || entries.find((entry) => entry.own) || entries[0]);
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/[\s_-]+/g, " ").trim().toLowerCase();

// Whole names first, then beginnings, then parts, then families; among equals, the largest treebank.
function matching(query) {
  const rank = (entry) => {
    const names = [entry.label, entry.name, ...entry.names].map(plain);
    const tests = [(name) => name === query, (name) => name.startsWith(query), (name) => name.includes(query)];
    const found = tests.findIndex((test) => names.some(test));
    return found < 0 && plain(entry.lineage).includes(query) ? tests.length : found;
  };
  return entries
    .map((entry) => [rank(entry), entry])
    .filter(([found]) => found >= 0)
    .sort(([a, first], [b, second]) => a - b || second.words - first.words)
    .map(([, entry]) => entry);
}

function search() {
  const query = plain(byId("search").value);
  const found = query ? matching(query) : entries.filter((entry) => entry.own);
  const more = found.length > MOST_MATCHES ? [`and ${found.length - MOST_MATCHES} more`] : [];
  byId("matches").replaceChildren(...found.slice(0, MOST_MATCHES).map(link), ...more);
  if (query && found.length) show(found[0]);
  else if (query) byId("matches").append("Nothing here has that name.");
  return found[0];
}

byId("search").oninput = search;
byId("search").onkeydown = ({ key }) => {
  const best = key === "Enter" && search();
  if (best) choose(best);
};
window.onhashchange = showAddressed;
showAddressed();
search();
