// Ask which earlier post each comment of a sample answers.

import { navigate } from "./address.js";
import { byId, check, data, element, percent, pluralize } from "./dom.js";
import { downloadLabels, isStorageWorking, labelKey, storedLabels, storeLabel } from "./label_store.js";
import { numberOf, postCard } from "./posts.js";
import { directionOf } from "./text.js";
import { firstInView, isInView, placeAt, reveal } from "./viewport.js";

const task = { sample: null, queue: [], index: 0, cards: [], cursor: 0 };

function firstUnanswered(from) {
  const labels = storedLabels();
  const index = task.queue.findIndex(([thread, post], each) => each >= from && !(labelKey(thread, post) in labels));
  return index >= 0 ? index : from ? firstUnanswered(0) : task.queue.length;
}

function candidateCard(thread, post, chance, isChosen) {
  return postCard(
    thread, post, numberOf(post),
    chance !== undefined && element("span", { className: "badge" }, `model: ${percent(chance)}`),
    isChosen && element("span", { className: "badge chosen" }, "your answer"),
    element("button", { className: "pick", dir: "ltr", onclick: () => answer(post) }, "It answers this"),
  );
}

function showProgress(labels) {
  const answers = task.queue.map(([thread, post]) => labels[labelKey(thread, post)]).filter(Boolean);
  const unknown = answers.filter(({ parent }) => parent === null).length;
  byId("progress").textContent = `${answers.length} of ${task.queue.length} done${unknown ? `, ${unknown} without an answer` : ""}`;
  const total = Object.values(labels).filter(({ parent }) => parent !== null).length;
  Object.assign(byId("download"), { textContent: `Download ${pluralize(total, "label")}`, disabled: !total });
  for (const note of document.querySelectorAll("[data-sample]")) note.hidden = note.dataset.sample !== task.sample || answers.length > 0;
  byId("not-stored").hidden = isStorageWorking();
}

function showQuestion(index) {
  const labels = storedLabels(), [thread, post] = task.queue[index] ?? [];
  task.index = index;
  showProgress(labels);
  byId("back").disabled = !index;
  byId("label-done").hidden = Boolean(thread);
  byId("question").hidden = byId("candidates").hidden = byId("label-title").hidden = !thread;
  if (!thread) return scrollTo(0, 0);
  // An estimate is honest only if the model cannot sway the answers.
  const chances = new Map(task.sample === "random" ? [] : [[thread.guess[post], thread.confidence[post] ?? undefined], ...thread.alternatives[post]]);
  const chosen = thread.postId.indexOf(labels[labelKey(thread, post)]?.parent);
  task.cards = thread.text.slice(0, post).map((_, each) => candidateCard(thread, each, chances.get(each), each === chosen));
  Object.assign(byId("label-title"), { textContent: thread.title, dir: directionOf(thread.title) ?? "auto" });
  byId("candidates").replaceChildren();
  for (const card of task.cards) byId("candidates").append(card);
  byId("asked").replaceChildren(postCard(thread, post, numberOf(post)));
  byId("asked").scrollTop = 0;
  task.cursor = chosen >= 0 && chosen < post ? chosen : post - 1;
  const card = task.cards[task.cursor];
  card.focus({ preventScroll: true });
  // As much as fits of what came before it.
  placeAt(card, Math.max(innerHeight - byId("question").offsetHeight - card.offsetHeight - 24, byId("label-tools").offsetHeight + 8));
}

function answer(parent) {
  if (!task.queue[task.index]) return;
  storeLabel(...task.queue[task.index], parent, task.sample);
  showQuestion(firstUnanswered(task.index + 1));
}

function cursorInView() {
  return isInView(task.cards[task.cursor]) ? task.cursor : Number(firstInView(byId("candidates")).dataset.post);
}

function moveCursor(step) {
  const card = task.queue[task.index] && task.cards[cursorInView() + step];
  card?.focus({ preventScroll: true });
  if (card) reveal(card);
}

export function showLabelling({ sample }) {
  Object.assign(task, { sample, queue: data.toLabel[sample].map(([thread, post]) => [data.threads[thread], post]) });
  check("sample", sample);
  showQuestion(firstUnanswered(0));
}

export const LABEL_KEYS = {
  j: () => moveCursor(1),
  k: () => moveCursor(-1),
  // A post that has scrolled away is shown first, rather than chosen unseen.
  Enter: () => task.queue[task.index] && (isInView(task.cards[task.cursor]) ? answer(task.cursor) : moveCursor(0)),
  o: () => answer(0),
  s: () => answer(null),
  b: () => task.index && showQuestion(task.index - 1),
};

byId("samples").onchange = (event) => navigate({ sample: event.target.value });
byId("to-root").onclick = LABEL_KEYS.o;
byId("skip").onclick = LABEL_KEYS.s;
byId("back").onclick = LABEL_KEYS.b;
byId("download").onclick = () => {
  downloadLabels();
  byId("downloaded").showModal();
};
byId("candidates").addEventListener("focusin", ({ target }) => (task.cursor = Number(target.closest("[data-post]").dataset.post)));
