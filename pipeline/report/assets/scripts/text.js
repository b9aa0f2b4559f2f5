// Lay out a post's text: its quotes, and the direction of each line.

import { element } from "./dom.js";

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const CODE_LINE = /^\s*[!-~]+(?: [!-~]+)*?(?: ?[={;]|\()/;
const LATIN_RUN = /([!-~]+(?: +[!-~]+)*)/;

// Pseudonyms, addresses and numbers are no evidence of the language.
export function directionOf(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word) && (RIGHT_TO_LEFT.test(word) || !/[\d@/]/.test(word)));
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  // Technical writing in Persian or Hebrew is often more than half English terms.
  return words.length ? (3 * rightToLeft >= words.length ? "rtl" : "ltr") : null;
}

// Without this, the signs at the ends of `--flag`, `C++` or `f(x)` would jump to the other end.
function withLatinIsolated(text) {
  return text.split(LATIN_RUN).flatMap((part, index) => {
    if (index % 2 === 0 || !/[A-Za-z]/.test(part)) return [part];
    const unclosed = part.split("(").length - part.split(")").length;
    let [start, end] = [part.match(/^[.,:!?]*\s+|^/)[0].length, part.length];
    while (".,:!?".includes(part[end - 1]) || (unclosed < 0 && part[end - 1] === ")")) end--;
    if (unclosed > 0 && part[start] === "(") start++;
    return [part.slice(0, start), element("bdi", { dir: "ltr" }, part.slice(start, end)), part.slice(end)];
  });
}

function paragraphs(text) {
  if (!RIGHT_TO_LEFT.test(text)) return [element("p", { dir: "ltr" }, text)];
  const runs = [];
  for (const line of text.split("\n")) {
    const isCode = /^\s*[!-~][\s!-~]*$/.test(line) ? /[A-Za-z{}();]/.test(line) && !/^\S*\d\S*$/.test(line) : CODE_LINE.test(line) && /[A-Za-z]\(|[={;]/.test(line);
    const dir = isCode ? "ltr" : (directionOf(line) ?? runs.at(-1)?.dir ?? directionOf(text));
    if (runs.at(-1)?.dir === dir) runs.at(-1).lines.push(line);
    else runs.push({ dir, lines: [line] });
  }
  return runs.map(({ dir, lines }) => element("p", { dir }, ...(dir === "rtl" ? withLatinIsolated(lines.join("\n")) : [lines.join("\n")])));
}

export function textNode(text) {
  const node = element("div", { className: "words" });
  text.split(/(^>.*(?:\n>.*)*)/m).forEach((part, index) => {
    if (index % 2) node.append(element("blockquote", { dir: directionOf(part) ?? "auto" }, ...paragraphs(part.replace(/^> ?/gm, ""))));
    else if (part.trim()) node.append(...paragraphs(part.replace(/^\n+|\s+$/g, "")));
  });
  return node;
}
