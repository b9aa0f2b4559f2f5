// Build a post's card, which the reader and the labelling page both show.

import { element } from "./dom.js";
import { textNode } from "./text.js";

export const authorOf = (thread, post) => thread.author[post] ?? (isPlaceholder(thread, post) ? "missing" : "anonymous");
export const isPlaceholder = (thread, post) => thread.placeholders.includes(post);
// Pseudonyms look alike, so each author also has a colour.
const hueOf = (name) => [...name].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0)) % 359, 0);

export function postCard(thread, post, number, ...extras) {
  const stamp = element("span", { className: "muted", dir: "ltr" }, number, thread.time[post] && ` · ${thread.time[post]}`);
  const card = element("li", { className: "post", tabIndex: -1 });
  card.dataset.post = post;
  if (isPlaceholder(thread, post)) {
    const what = post ? "A deleted or missing comment, kept so that its replies have a place." : "The opening post is not in the data.";
    card.classList.add("placeholder");
    card.append(element("div", { className: "byline" }, stamp, element("i", { className: "muted", dir: "ltr" }, what), ...extras));
    return card;
  }
  const author = element("b", { className: "author" }, element("bdi", {}, authorOf(thread, post)));
  card.style.setProperty("--hue", hueOf(authorOf(thread, post)));
  card.append(element("div", { className: "byline" }, author, stamp, ...extras), textNode(thread.text[post]));
  return card;
}

export const numberOf = (post) => (post ? `#${post}` : "opening post");
