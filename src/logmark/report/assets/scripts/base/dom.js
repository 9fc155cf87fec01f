// Building elements. Strings always become text nodes, so nothing from a log is ever parsed as markup.

const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  return put(node, children);
}

// Replace a node's children. Lists are flattened and empty entries skipped.
function put(node, ...children) {
  node.replaceChildren(...children.flat(3).filter(Boolean));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const entryOf = (table, word) => (Object.hasOwn(table, word) ? table[word] : undefined);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sequence = (length, make) => Array.from({ length }, (_, index) => make(index));
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const unbroken = (text) => text.replaceAll(" ", "\u00a0");
// Only a plain word gets a capital: "pH" and "x" keep their case.
const capital = (text) => text.replace(/^[a-z](?=[a-z])/, (letter) => letter.toUpperCase());

// Where the pointer is across a node, from 0 to 1.
function across(node, event) {
  const box = node.getBoundingClientRect();
  return clamp((event.clientX - box.left) / box.width, 0, 1);
}

function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
