// List the threads, or those that the search finds.

import { addressOf } from "./address.js";
import { byId, data, element, pluralize } from "./dom.js";
import { compileQuery, matchingPosts } from "./search.js";
import { directionOf } from "./text.js";

// `found` maps each listed thread to its matching posts, or to none without a query.
export const results = { typed: null, query: null, found: new Map() };

export function search(typed) {
  if (typed === results.typed) return;
  const query = compileQuery(typed), all = data.threads.map((thread) => [thread, query ? matchingPosts(thread, query) : []]);
  Object.assign(results, { typed, query, found: new Map(all.filter(([, posts]) => posts.length || !query)) });
  const items = [...results.found].map(([thread, posts]) => {
    const count = query ? pluralize(posts.length, "matching post") : pluralize(thread.comments, "comment");
    const title = element("span", { dir: directionOf(thread.title) ?? "auto" }, thread.title);
    return element("li", {}, element("a", {}, title, element("span", { className: "muted" }, count)));
  });
  byId("threads").replaceChildren(...items);
  byId("listed").textContent = pluralize(items.length, "thread") + (query ? " found" : "");
  byId("search-limits").hidden = !query;
}

export function listThreads(place, shown) {
  search(place.q);
  if (document.activeElement !== byId("search") || byId("search").value.trim() !== place.q) byId("search").value = place.q;
  const list = byId("threads");
  [...results.found].forEach(([thread, posts], index) => {
    const link = list.children[index].firstChild;
    link.href = addressOf({ thread: thread.key, post: posts[0] ?? "" }, place);
    link.ariaCurrent = thread === shown ? "true" : null;
  });
  const chosen = list.querySelector("[aria-current]")?.getBoundingClientRect(), box = list.getBoundingClientRect();
  if (chosen && (chosen.top < box.top || chosen.bottom > box.bottom)) list.scrollTop += chosen.top - box.top;
}
