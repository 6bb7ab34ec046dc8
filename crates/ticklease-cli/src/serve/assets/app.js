// Shows times in the reader's zone, and keeps the page fresh. The pages work without it.
"use strict";

const LONGEST_WAIT_MILLIS = 30000;

function localize(root) {
  const now = new Date();
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  const day = { month: "short", day: "numeric", ...clock };
  const thisYear = new Intl.DateTimeFormat(undefined, day);
  const otherYear = new Intl.DateTimeFormat(undefined, { year: "numeric", ...day });
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    if (Number.isNaN(time.getTime())) continue;
    const format = time.getFullYear() === now.getFullYear() ? thisYear : otherYear;
    element.textContent = format.format(time);
  }
  for (const element of root.querySelectorAll("[data-zone]")) {
    element.textContent = thisYear.resolvedOptions().timeZone;
  }
}

// Changes only what differs, so that the focus, a selection and what is being typed all stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  // A link is never given another target, which a reader could be about to follow.
  const isSameLink = old.getAttribute?.("href") === fresh.getAttribute?.("href");
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE || !isSameLink) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  olds.slice(freshes.length).forEach((child) => child.remove());
  freshes.forEach((child, index) => (olds[index] ? patch(olds[index], child) : old.append(child)));
}

function show(page) {
  const focused = document.activeElement;
  localize(page);
  document.title = page.title;
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) patch(old, fresh);
  }
  if (!focused.isConnected) {
    const twin = [...document.links].find((link) => link.href === focused.href);
    twin?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(LONGEST_WAIT_MILLIS) });
    if (response.status === 401 || response.status === 404) return location.reload();
    if (response.ok) show(new DOMParser().parseFromString(await response.text(), "text/html"));
    offline.hidden = response.ok;
  } catch {
    offline.hidden = false;
  }
}

async function keepFresh(millis) {
  for (;;) {
    await new Promise((resolve) => {
      setTimeout(resolve, millis);
      document.onvisibilitychange = resolve;
    });
    if (!document.hidden) await refresh();
  }
}

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

localize(document);
const millis = Number(document.querySelector("main").dataset.refresh);
if (millis) keepFresh(millis);
