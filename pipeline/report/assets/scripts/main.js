// Show the page that the address names, and pass keys to it.

import { currentPlace, followAddress, navigate } from "./address.js";
import { byId, check, data } from "./dom.js";
import { LABEL_KEYS, showLabelling } from "./labelling.js";
import { READER_KEYS, showReader } from "./reader.js";
import { stopAdjusting } from "./viewport.js";

const PAGES = {
  threads: { show: showReader, keys: READER_KEYS },
  corpus: { show: () => scrollTo(0, 0), keys: {} },
  label: { show: showLabelling, keys: LABEL_KEYS },
};
const showKeys = () => byId("keys").showModal();

followAddress((place, offset) => {
  stopAdjusting();
  document.title = `${data.name} · replytree`;
  check("page", place.page);
  for (const page of Object.keys(PAGES)) byId(`${page}-page`).hidden = page !== place.page;
  PAGES[place.page].show(place, offset);
});

byId("pages").onchange = (event) => navigate({ page: event.target.value });
for (const button of document.querySelectorAll(".show-keys")) button.onclick = showKeys;
for (const name of ["wheel", "touchstart"]) addEventListener(name, stopAdjusting, { passive: true });
document.onkeydown = (event) => {
  const keys = { ...PAGES[currentPlace().page].keys, "?": showKeys };
  const isTaken = event.target.matches(event.key === "Enter" ? "#search, a, button" : "#search") || document.querySelector("dialog[open]");
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  // On a Persian or Russian keyboard, the key in the same place does the same.
  const latin = event.code.replace(/^(Key|Digit)/, ""), typed = /^[ -~]+$/.test(event.key) ? event.key : event.shiftKey ? latin : latin.toLowerCase();
  if (!Object.hasOwn(keys, typed)) return;
  event.preventDefault();
  keys[typed]();
};
