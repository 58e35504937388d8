// The server writes every page. This script keeps the token, keeps the page current, and adds keys.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

// This runs before the body is drawn, so that the other theme does not flash.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

// Nor must the page that asks for the token flash, when the token is known.
root.toggleAttribute("data-opening", Boolean(localStorage.token));

// fetchPage fails unless the console accepts the token.
async function fetchPage(address, token, headers) {
  const response = await fetch(address, {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}`, ...headers },
    signal: AbortSignal.timeout(60_000),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!("poll" in page.body.dataset)) throw new Error(response.statusText);
  return page;
}

// A browser cannot add the token when it follows a link, so every link opens on the gate.
// enter puts the real page in its place.
async function enter(token) {
  const page = await fetchPage(location.href, token);
  localStorage.token = token;
  document.title = page.title;
  document.body = page.body;
  start();
}

function keepGate(gate) {
  if (gate.dataset.back) history.replaceState(null, "", gate.dataset.back);
  const ask = () => {
    root.removeAttribute("data-opening");
    gate.token.focus();
    gate.token.select();
  };
  gate.addEventListener("submit", (event) => {
    event.preventDefault();
    enter(gate.token.value.split("token=").pop().trim()).catch(() => {
      byId("wrong").hidden = false;
      ask();
    });
  });
  if (localStorage.token) enter(localStorage.token).catch(ask);
  else ask();
}

// visit tells the console that two equal forms are one double click.
let visit = crypto.randomUUID();

// Only a POST gets the token: a GET would put it in an address.
function signForm({ target: form }) {
  if (form.getAttribute("method") !== "post") return;
  form.addEventListener("formdata", ({ formData }) => {
    formData.set("token", localStorage.token ?? "");
    formData.set("visit", visit);
  }, { once: true });
}

// The browser cannot restore a page that a script has fetched, so this tab's storage keeps what was typed
// and ticked. It comes back after Back or a reload, and in a form with data-draft whenever that is opened.
const fields = () => all("main textarea, main input[name]:not([type=hidden], [type=search])");
const fieldName = (field) => (field.type === "checkbox" ? field.value : field.name);
const fieldProperty = (field) => (field.type === "checkbox" ? "checked" : "value");
const draftName = () => document.querySelector("[data-draft]")?.dataset.draft;
const typedKey = () => `typed ${draftName() ?? location.href}`;

function remember(key, value) {
  try {
    sessionStorage[key] = JSON.stringify(value);
  } catch {
    sessionStorage.clear(); // it is full, and the latest matters most
    sessionStorage[key] = JSON.stringify(value);
  }
}

const rememberTyped = () => remember(typedKey(), fields().map((field) => [fieldName(field), field[fieldProperty(field)]]));

function restore() {
  const isReturn = performance.getEntriesByType("navigation")[0].type !== "navigate";
  if (!isReturn && !draftName()) return sessionStorage.removeItem(typedKey());
  restoreTyped();
  if (isReturn) scrollTo(0, sessionStorage[`scroll ${location.href}`] ?? 0);
}

function restoreTyped() {
  const typed = new Map(JSON.parse(sessionStorage[typedKey()] ?? "[]"));
  for (const field of fields().filter((field) => typed.has(fieldName(field)))) {
    if (byId("restored") && field.value !== typed.get(fieldName(field))) byId("restored").hidden = false;
    field[fieldProperty(field)] = typed.get(fieldName(field));
  }
}

function startOver() {
  sessionStorage.removeItem(typedKey());
  location.replace(byId("start-over").dataset.original);
}

// morph makes a node like another. It keeps the nodes that it can, and with them the focus,
// the selected text and what has been typed or ticked. A node with an id only ever becomes
// the node with the same id, so a tick cannot pass to another message.
function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const { name } of [...node.attributes]) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  if (node instanceof HTMLOutputElement) return; // showSelection fills it

  const wantedIds = new Set([...wanted.children].map((child) => child.id));
  for (const child of [...node.children]) if (child.id && !wantedIds.has(child.id)) child.remove();
  let next = node.firstChild;
  for (const child of [...wanted.childNodes]) {
    let match = next?.nodeName === child.nodeName && !next.id ? next : null;
    if (child.id) match = [...node.children].find(({ id }) => id === child.id);
    if (match) morph(match, child);
    if (match && match === next) next = next.nextSibling;
    else node.insertBefore(match ?? child, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

async function refresh() {
  const page = await fetchPage(document.body.dataset.poll || location.href, localStorage.token, { "Sbfunc-Poll": "1" });
  const focused = document.activeElement;
  const hadFields = fields().length > 0;
  for (const region of all("[data-live]")) {
    const wanted = page.getElementById(region.id);
    if (wanted) morph(region, wanted);
  }
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (!document.body.dataset.poll) document.title = page.title;
  document.body.dataset.poll = page.body.dataset.poll;
  document.body.toggleAttribute("data-busy", "busy" in page.body.dataset);
  if (!hadFields) restoreTyped(); // the page was waiting for the bus
  showSelection();
}

// pause also ends when the tab is shown again, since its page is old by then.
function pause(milliseconds) {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, milliseconds);
  });
}

// A hidden tab asks only while work is under way, so a forgotten one costs the broker nothing.
async function keepCurrent() {
  for (let answered = new Date(); ; ) {
    const busy = "busy" in document.body.dataset;
    await pause(busy ? 500 : 2000);
    if (document.hidden && !busy) continue;
    byId("answered").textContent = answered.toLocaleTimeString();
    const overdue = setTimeout(() => (byId("offline").hidden = false), 20_000);
    byId("offline").hidden = await refresh().then(() => true, () => false);
    clearTimeout(overdue);
    if (byId("offline").hidden) answered = new Date();
  }
}

const boxes = () => all("input[name=ref][type=checkbox]");

function showSelection() {
  if (!byId("selected")) return;
  const ticked = boxes().filter((box) => box.checked).length;
  if (byId("selected").value !== String(ticked)) byId("selected").value = ticked;
  byId("pick-all").checked = ticked === boxes().length;
  byId("pick-all").indeterminate = ticked > 0 && ticked < boxes().length;
}

function select({ target }) {
  if (target.id === "pick-all") for (const box of boxes()) box.checked = target.checked;
  showSelection();
  rememberTyped();
}

function moveBy(step) {
  const rows = all("[data-row]");
  const here = rows.indexOf(document.activeElement.closest("tr, section")?.querySelector("[data-row]"));
  rows[Math.max(0, Math.min(here + step, rows.length - 1))]?.focus();
}

const shortcuts = {
  f: () => byId("find").focus(),
  "/": () => (byId("search") ?? byId("find")).focus(),
  j: () => moveBy(1),
  k: () => moveBy(-1),
  x: () => document.activeElement.closest("tr")?.querySelector("input[name=ref]")?.click(),
};

function press(event) {
  const typing = event.target.matches("textarea, input:not([type=checkbox])");
  if (typing && event.key === "Escape") event.target.blur();
  if (event.key === "Enter" && event.target.dataset.enter) {
    event.preventDefault(); // which would press the form's first button
    byId(event.target.dataset.enter).click();
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

function start() {
  byId("theme").addEventListener("click", switchTheme);
  addEventListener("click", ({ target }) => target.id === "start-over" && startOver());
  addEventListener("submit", signForm);
  addEventListener("change", select);
  addEventListener("input", rememberTyped);
  addEventListener("keydown", press);
  addEventListener("pagehide", () => remember(`scroll ${location.href}`, scrollY));
  addEventListener("pageshow", () => (visit = crypto.randomUUID()));
  document.querySelector("[autofocus]")?.focus();
  restore();
  showSelection();
  keepCurrent();
}

addEventListener("DOMContentLoaded", () => {
  // The token leaves the address bar, so that a link can be shared.
  const url = new URL(location.href);
  if (url.searchParams.has("token")) {
    if ("poll" in document.body.dataset) localStorage.token = url.searchParams.get("token");
    url.searchParams.delete("token");
  }
  history.replaceState(null, "", url); // after which Back and a reload do not post a form again
  if (byId("gate")) keepGate(byId("gate"));
  else if ("poll" in document.body.dataset) start();
});
