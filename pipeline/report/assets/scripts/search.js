// Find words however they were typed: in any case, with or without accents, and in any of a letter's forms.

import { element } from "./dom.js";

const SAME_LETTERS = { "'": "’‘‛ʼ`′", '"': "“”„«»", "-": "‐‑‒–—−", "ی": "يىې", "ک": "ك", "ه": "ةەھ", ss: "ß", "σ": "ς" };
const PLAIN_LETTER = new Map(Object.entries(SAME_LETTERS).flatMap(([plain, forms]) => [...forms].map((form) => [form, plain])));
for (let digit = 0; digit < 10; digit++) {
  for (const zero of [0x660, 0x6f0]) PLAIN_LETTER.set(String.fromCodePoint(zero + digit), `${digit}`);
}
const OTHER_FORM = new RegExp(`[${[...PLAIN_LETTER.keys()].join("")}]`, "gu");
// Accents, Arabic and Hebrew vowel signs, the stretching stroke, joiners and direction marks.
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0640\p{Cf}]/gu;
const ARABIC = /\p{Script=Arabic}/u;

export function normalize(text) {
  const plain = text.replaceAll("´", "'").normalize("NFKD").toLowerCase().replace(IGNORED, "");
  return plain.replace(OTHER_FORM, (form) => PLAIN_LETTER.get(form));
}

export function compileQuery(typed) {
  const letters = [...normalize(typed).trim().replace(/\s+/g, " ")];
  const parts = letters.map((letter, index) => {
    // Persian writes one word joined, with a half-space or with a space.
    if (ARABIC.test(letters[index + 1] ?? "") && ARABIC.test(letters[index - (letter === " ")] ?? "")) return `${letter.trim()} ?`;
    return letter === " " ? "\\s+" : letter.replace(/[.*+?^${}()|[\]\\]/, "\\$&");
  });
  return letters.length ? new RegExp(parts.join("").replace(/( \?)+/g, " ?"), "gu") : null;
}

export function matchingPosts(thread, query) {
  thread.searched ??= thread.text.map((text, post) => normalize(`${post ? "" : thread.title}\0${thread.author[post] ?? ""}\0${text}`));
  return thread.searched.flatMap((text, post) => (text.search(query) < 0 ? [] : [post]));
}

// Each match in the text as it is written, as [start, end].
function matchedSpans(text, query) {
  const starts = [], ends = [];
  let plain = "", offset = 0;
  for (const letter of text) {
    plain += normalize(letter);
    if (starts.length === plain.length && ends.length) ends[ends.length - 1] += letter.length;
    while (starts.length < plain.length) starts.push(offset), ends.push(offset + letter.length);
    offset += letter.length;
  }
  return [...plain.matchAll(query)].map(({ index, 0: found }) => [starts[index], ends[index + found.length - 1]]);
}

export function highlight(block, query) {
  const spans = matchedSpans(block.textContent, query), nodes = [];
  for (const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT); walker.nextNode(); ) nodes.push(walker.currentNode);
  let offset = 0;
  for (const node of nodes) {
    const parts = [];
    let done = 0;
    for (const span of spans) {
      const [start, end] = span.map((place) => Math.min(Math.max(place - offset, done), node.length));
      if (start === end) continue;
      parts.push(node.data.slice(done, start), element("mark", {}, node.data.slice(start, end)));
      done = end;
    }
    offset += node.length;
    if (parts.length) node.replaceWith(...parts, node.data.slice(done));
  }
}
