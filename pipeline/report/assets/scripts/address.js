// Keep the reader's place in the address, which alone decides what is shown, so that reload, Back and links work.

import { data } from "./dom.js";

const DEFAULTS = { page: "threads", thread: data.threads[0].key, view: "recovered", post: "", q: "", sample: "random" };
const CHOICES = { page: ["threads", "corpus", "label"], view: ["flat", "true", "recovered"], sample: ["random", "uncertain"] };
let render;

export function currentPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.keys(DEFAULTS).map((name) => {
    const value = given.get(name);
    return [name, value !== null && (CHOICES[name]?.includes(value) ?? true) ? value : DEFAULTS[name]];
  });
  return Object.fromEntries(entries);
}

export function addressOf(changes, place = currentPlace()) {
  // The thread is always named, as a later report may begin with another.
  const given = Object.entries({ ...place, ...changes }).filter(([name, value]) => name === "thread" || `${value}` !== DEFAULTS[name]);
  return `#${new URLSearchParams(given)}`;
}

// `offset` is how far down the window the post stood; without it the post is brought into view.
export function remember(changes, offset) {
  history.replaceState({ offset }, "", addressOf(changes));
}

export function navigate(changes, offset) {
  document.dispatchEvent(new Event("leaveplace"));
  history.pushState({ offset }, "", addressOf(changes));
  render();
}

export function followAddress(show) {
  render = () => show(currentPlace(), history.state?.offset);
  history.scrollRestoration = "manual";
  addEventListener("popstate", render);
  // Browsers put back a form's old values after the script has run.
  addEventListener("pageshow", render);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(link.getAttribute("href").slice(1))) });
  });
}
