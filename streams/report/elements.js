"use strict";
// The data, and the only ways in which elements are made. Strings always become text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const DAY_MS = 86400000;
const TODAY = Math.floor(Date.now() / DAY_MS);
const TYPE_COLOURS = 6;

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Keeps right-to-left text, and direction marks in it, from reordering its neighbours.
const isolated = (text) => html("bdi", "", text);

function button(className, onClick, ...children) {
  const element = html("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

// For what cannot be a <button>: words within a text, and parts of the graph.
function pressable(element, onPress) {
  element.setAttribute("tabindex", 0);
  element.setAttribute("role", "button");
  element.addEventListener("click", onPress);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPress(event);
  });
  return element;
}

// Enter and Space make a click that counts no presses of the mouse.
const isByKeyboard = (event) => event?.detail === 0;

// How far each list that has a key has been opened. It is kept with the step of the history.
let opened = {};

// Adds items a page at a time, so that thousands cost nothing until they are asked for.
function paged(container, items, size, make, key = null) {
  let shown = 0;
  const more = button("more", () => {
    const last = more.previousElementSibling;
    showUpTo(shown + Math.max(size, 50));
    const first = last.nextElementSibling;
    if (first.tabIndex < 0) first.tabIndex = -1;
    first.focus({ preventScroll: true });
    rememberPlace();
  });
  function showUpTo(count) {
    if (shown >= Math.min(count, items.length)) return;
    more.remove();
    for (; shown < Math.min(count, items.length); shown++) container.append(make(items[shown]));
    if (key && shown > size) opened[key] = shown;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown < items.length) container.append(more);
  }
  showUpTo(opened[key] ?? size);
  return showUpTo;
}

const number = (count) => count.toLocaleString("en");
const plural = (count, one, many = one + "s") => (count === 1 ? one : many);
const dateOf = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);

function shortened(text, most) {
  const letters = Array.from(text);
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
}

function collect(map, key, item) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(item);
}

const entitiesOfType = new Map();
for (const entity of data.entities) if (entity.type) collect(entitiesOfType, entity.type, entity);
const commonTypes = [...entitiesOfType.keys()]
  .sort((a, b) => (b === "Person") - (a === "Person") || entitiesOfType.get(b).length - entitiesOfType.get(a).length)
  .slice(0, TYPE_COLOURS);

function coloured(element, type) {
  const rank = commonTypes.indexOf(type);
  element.style.setProperty("--type", rank < 0 ? "var(--past)" : `var(--type-${rank})`);
  return element;
}

function stateOn(claim, day) {
  const within = (days) => days && (days[0] ?? day) <= day && day < (days[1] ?? Infinity);
  return within(claim.held) ? "held" : within(claim.possible) ? "possible" : "absent";
}

// Sets the classes that depend on the date and on the chosen claim.
function applyState(element, claim, view) {
  const state = stateOn(claim, view.day);
  for (const name of ["held", "possible", "absent"]) element.classList.toggle(name, name === state);
  setPicked(element, claim === view.claim);
}

function setPicked(element, isPicked) {
  element.classList.toggle("picked", isPicked);
  element.setAttribute("aria-pressed", isPicked);
}
