// Say what is known of a post's link, and of a thread's links together.

import { data, element, percent, pluralize } from "./dom.js";
import { authorOf } from "./posts.js";

export function marksOf(thread, view, post) {
  const { truth, guess, confidence } = thread;
  if (view !== "recovered" || !post) return [];
  const isWrong = truth[post] >= 0 && guess[post] >= 0 && truth[post] !== guess[post];
  const isUnsure = guess[post] < 0 || (confidence[post] ?? 1) < data.unsureBelow;
  return [isWrong && "wrong", isUnsure && "unsure"].filter(Boolean);
}

export function rolesOf(thread, view, post) {
  const roles = thread.roles[view] ?? {};
  return Object.keys(roles).filter((role) => roles[role].includes(post));
}

export function explanation(thread, view, post) {
  const { guess, truth, shown, source, confidence, reason, alternatives } = thread;
  const line = (...parts) => element("div", { className: "why muted", dir: "ltr" }, ...parts);
  const linkTo = (other) => {
    const label = other ? [`#${other} `, element("bdi", {}, authorOf(thread, other))] : ["the opening post"];
    const button = element("button", { className: "link" }, ...label);
    button.dataset.goto = other;
    return button;
  };
  if (!post || view === "flat") return null;
  if (view === "true") {
    if (shown[post] < 0) return line("The site does not say what this answers.");
    if (source[post] === "capped") return line("At the depth cap: answers ", linkTo(shown[post]), " or a reply below it.");
    return source[post] === "quoted" ? line("Quotes ", linkTo(shown[post]), "; the site stores no link.") : null;
  }
  if (guess[post] < 0) return line("No parent was likely enough.");
  const chance = confidence[post] === null ? "" : ` (${percent(confidence[post])})`;
  const others = alternatives[post].flatMap(([other, share], index) => [index ? ", " : " Or: ", linkTo(other), ` (${percent(share)})`]);
  const correction = marksOf(thread, view, post).includes("wrong") ? [" ", element("b", {}, "True parent: "), linkTo(truth[post]), "."] : [];
  return line("Answers ", linkTo(guess[post]), chance, reason[post] ? `: ${reason[post]}.` : ".", ...others, others.length && ".", ...correction);
}

export function threadSummary({ site, truth, guess, comments, wasTrainedOn, expected }) {
  const scored = truth.filter((parent) => parent >= 0).length;
  const right = truth.filter((parent, post) => parent >= 0 && parent === guess[post]).length;
  let score = scored ? `${right} of ${pluralize(scored, "true link")} recovered (${percent(right / scored)})` : "no true links to check against";
  if (wasTrainedOn) score = "not scored, as the model was trained on this thread";
  const shapes = Object.entries(expected).map(([name, [mean, low, high]]) => `expected ${name} ${mean} (90% interval ${low}–${high})`);
  return [`\u2068${site}\u2069`, pluralize(comments, "comment"), score, ...shapes].join(" · ");
}
