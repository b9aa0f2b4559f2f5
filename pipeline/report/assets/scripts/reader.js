// Show one thread as a tree of posts, and move about in it.

import { addressOf, currentPlace, navigate, remember } from "./address.js";
import { byId, check, data, element, pluralize } from "./dom.js";
import { drawTree, layOut } from "./drawing.js";
import { explanation, marksOf, rolesOf, threadSummary } from "./links.js";
import { listThreads, results, search } from "./picker.js";
import { authorOf, numberOf, postCard } from "./posts.js";
import { highlight } from "./search.js";
import { directionOf } from "./text.js";
import { firstInView, isInView, placeAt, reveal, stopAdjusting } from "./viewport.js";

const BADGES = { wrong: "wrong link", unsure: "uncertain", starter: "starter", hub: "hub" };
const reader = { thread: null, view: null, query: null, tree: null, folded: new Set(), cards: [], chosen: null };

function treeCard(post, place) {
  const { thread, view, tree } = reader, marks = marksOf(thread, view, post);
  const card = postCard(
    thread, post,
    element("a", { href: addressOf({ thread: thread.key, post, q: "" }, place), title: "Link to this post" }, numberOf(post)),
    ...[...rolesOf(thread, view, post), ...marks].map((kind) => element("span", { className: `badge ${kind}` }, BADGES[kind])),
    post && tree.below[post] && element("button", { className: "fold", dir: "ltr", onclick: () => toggleFold(post) }),
  );
  card.append(explanation(thread, view, post) ?? "");
  card.classList.add(...marks);
  card.style.setProperty("--depth", Math.max(tree.depth[post] - 1, 0));
  return card;
}

function buildThread(thread, view, place) {
  const tree = layOut({ flat: thread.text.map(() => -1), true: thread.shown, recovered: thread.guess }[view]);
  Object.assign(reader, { thread, view, tree, query: results.query, folded: new Set() });
  reader.cards = thread.text.map((_, post) => treeCard(post, place));
  Object.assign(byId("title"), { textContent: thread.title, dir: directionOf(thread.title) ?? "auto" });
  for (const post of results.found.get(thread) ?? []) {
    const blocks = reader.cards[post].querySelectorAll(".author, .words p");
    for (const block of post ? blocks : [byId("title"), ...blocks]) highlight(block, reader.query);
  }
  byId("summary").textContent = threadSummary(thread);
  byId("fold-all").disabled = byId("picture").hidden = view === "flat";
  const describe = (post) => ({
    label: `${numberOf(post)} ${authorOf(thread, post)}`,
    linkClasses: marksOf(thread, view, post).join(" "),
    roleClasses: rolesOf(thread, view, post).join(" "),
  });
  byId("drawing").replaceChildren(drawTree(tree, byId("drawing").clientWidth, describe));
  const list = element("ol", { id: "posts", className: "posts", dir: directionOf(thread.text.slice(0, 5).join(" ")) ?? "ltr" });
  for (const post of tree.order) list.append(reader.cards[post]);
  byId("posts").replaceWith(list);
  applyFolds();
}

export function showReader(place, offset) {
  const named = data.threads.find(({ key }) => key === place.thread), thread = named ?? data.threads[0];
  const hasLinks = thread.shown.some((parent) => parent >= 0), view = place.view === "true" && !hasLinks ? "recovered" : place.view;
  listThreads(place, thread);
  byId("not-here").hidden = Boolean(named);
  byId("view-true").disabled = !hasLinks;
  check("view", view);
  byId("next").textContent = results.query ? "Next match" : "Next marked";
  byId("next").disabled = results.query ? !results.found.size : view !== "recovered";
  document.title = `${thread.title} · ${data.name}`;
  if (thread !== reader.thread || view !== reader.view || results.query !== reader.query) buildThread(thread, view, place);
  const post = named && place.post && reader.cards[Number(place.post)] ? Number(place.post) : null;
  reader.chosen = post;
  if (post !== null) return showPost(post, offset);
  stopAdjusting();
  scrollTo(0, offset ?? 0);
  if (document.activeElement !== byId("search")) byId("title").focus({ preventScroll: true });
}

function applyFolds() {
  const { order, below } = reader.tree;
  let hiddenUntil = -1;
  order.forEach((post, index) => {
    const card = reader.cards[post], isFolded = reader.folded.has(post), button = card.querySelector(".fold");
    card.hidden = index <= hiddenUntil;
    if (isFolded) hiddenUntil = Math.max(hiddenUntil, index + below[post]);
    if (button) {
      button.textContent = `${isFolded ? "Show" : "Hide"} ${pluralize(below[post], "reply", "replies")}`;
      button.ariaExpanded = !isFolded;
    }
  });
  byId("fold-all").textContent = reader.folded.size ? "Unfold all" : "Fold all";
}

function toggleFold(post) {
  if (!reader.folded.delete(post) && post && reader.tree.below[post]) reader.folded.add(post);
  applyFolds();
}

function showPost(post, offset) {
  const card = reader.cards[post];
  if (card.hidden) {
    for (let above = reader.tree.parents[post]; above > 0; above = reader.tree.parents[above]) reader.folded.delete(above);
    applyFolds();
  }
  reader.chosen = post;
  if (document.activeElement !== byId("search")) card.focus({ preventScroll: true });
  if (typeof offset === "number") placeAt(card, offset);
  else reveal(card, card.querySelector("mark"));
}

// The post that was chosen last while it is on screen, else the first one on screen; null at the thread's head.
function currentPost() {
  if (reader.chosen !== null && isInView(reader.cards[reader.chosen])) return reader.chosen;
  return byId("summary").getBoundingClientRect().bottom > 0 ? null : Number(firstInView(byId("posts")).dataset.post);
}

function whereabouts() {
  const post = currentPost();
  return [{ post: post ?? "" }, post === null ? scrollY : reader.cards[post].getBoundingClientRect().top];
}

function rememberPlace() {
  if (!byId("threads-page").hidden) remember(...whereabouts());
}

function moveTo(post) {
  if (post === undefined) return;
  showPost(post);
  remember({ post });
}

// The posts after the current one, in the order of the page or against it.
function postsOnward(direction) {
  const order = direction > 0 ? reader.tree.order : reader.tree.order.toReversed(), post = currentPost();
  return post === null && direction < 0 ? [] : order.slice(order.indexOf(post) + 1);
}

function nextMarked(direction) {
  const isMarked = (post) => marksOf(reader.thread, reader.view, post).length;
  if (!results.query) return moveTo(postsOnward(direction).find(isMarked) ?? reader.tree.order[direction > 0 ? "find" : "findLast"](isMarked));
  const here = new Set(results.found.get(reader.thread)), post = postsOnward(direction).find((each) => here.has(each));
  if (post !== undefined) return moveTo(post);
  const listed = [...results.found.keys()], index = listed.indexOf(reader.thread);
  const thread = listed.at(index < 0 ? 0 : (index + direction) % listed.length);
  if (!thread) return;
  // The first match is the first in the order of the page, which is known once the thread is laid out.
  navigate({ thread: thread.key, post: "" });
  moveTo(reader.tree.order[direction > 0 ? "find" : "findLast"]((each) => results.found.get(thread).includes(each)));
}

function setView(view) {
  if (view === reader.view || byId(`view-${view}`).disabled) return;
  const [place, offset] = whereabouts();
  navigate({ ...place, view }, offset);
}

function applySearch() {
  const q = byId("search").value.trim(), before = currentPlace();
  if (q === before.q) return;
  search(q);
  const [first] = results.found.keys(), stays = !first || results.found.has(reader.thread);
  const [place, offset] = stays ? whereabouts() : [{ thread: first.key, post: "" }];
  if (!before.q) return navigate({ ...place, q }, offset);
  // One search is one step of the history, however many letters it takes.
  remember({ ...place, q }, offset);
  showReader(currentPlace(), offset);
}

function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

export const READER_KEYS = {
  j: () => moveTo(postsOnward(1).find((post) => !reader.cards[post].hidden)),
  k: () => moveTo(postsOnward(-1).find((post) => !reader.cards[post].hidden)),
  p: () => navigate({ post: Math.max(reader.tree.parents[currentPost()] ?? 0, 0) }),
  f: () => toggleFold(currentPost()),
  n: () => nextMarked(1),
  N: () => nextMarked(-1),
  "/": () => byId("search").select(),
  1: () => setView("flat"),
  2: () => setView("true"),
  3: () => setView("recovered"),
};

byId("search").oninput = debounced(applySearch, 200);
byId("search").onkeydown = (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  applySearch();
  byId("search").blur();
  if (event.key === "Enter" && results.query) nextMarked(1);
};
byId("views").onchange = (event) => setView(event.target.value);
byId("next").onclick = () => nextMarked(1);
byId("fold-all").onclick = () => {
  reader.folded = new Set(reader.folded.size ? [] : reader.tree.replies[0].filter((post) => reader.tree.below[post]));
  applyFolds();
};
byId("threads-page").onclick = ({ target }) => {
  const link = target.closest("[data-goto]");
  if (link) navigate({ post: link.dataset.goto });
};
byId("threads-page").addEventListener("focusin", ({ target }) => {
  const card = target.closest("[data-post]");
  if (card) reader.chosen = Number(card.dataset.post);
});
document.addEventListener("leaveplace", rememberPlace);
addEventListener("scroll", debounced(rememberPlace, 150));
