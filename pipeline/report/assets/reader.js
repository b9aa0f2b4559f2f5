// The thread reader. Users' words reach the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const { threads, unsureBelow } = JSON.parse(byId("data").textContent);
const state = { thread: threads[0], view: "recovered", query: null, tree: null, folded: new Set(), items: [] };
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function highlighted(text) {
  const node = element("span", {});
  const parts = state.query ? text.split(state.query) : [text];
  parts.forEach((part, index) => node.append(index % 2 ? element("mark", {}, part) : part));
  return node;
}

function words(text) {
  const node = element("div", { className: "words" });
  text.split(/(^>.*(?:\n>.*)*)/m).forEach((part, isQuote) => {
    const [name, shown] = isQuote % 2 ? ["blockquote", part.replace(/^> ?/gm, "")] : ["p", part.trim()];
    if (shown) node.append(element(name, { dir: "auto" }, highlighted(shown)));
  });
  return node;
}

const authorOf = (post) => state.thread.author[post] ?? "anonymous";
// Pseudonyms look alike, so each author also has a colour.
const hueOf = (name) => [...name].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0)) % 359, 0);
const matches = (thread, post) => state.query.test(thread.text[post]) || state.query.test(thread.author[post] ?? "");

function linkTo(post) {
  const label = post ? [`#${post} `, element("bdi", {}, authorOf(post))] : ["the opening post"];
  const button = element("button", { className: "link" }, ...label);
  button.dataset.goto = post;
  return button;
}

function marksOf(post) {
  const { truth, guess, confidence } = state.thread;
  if (state.view !== "recovered" || !post) return [];
  const isWrong = truth[post] >= 0 && truth[post] !== guess[post];
  const isUnsure = guess[post] < 0 || (confidence[post] ?? 1) < unsureBelow;
  return [isWrong && "wrong", isUnsure && "unsure"].filter(Boolean);
}

function rolesOf(post) {
  const roles = state.thread.roles[state.view] ?? {};
  return Object.keys(roles).filter((role) => roles[role].includes(post));
}

function explanation(post) {
  const { guess, truth, shown, source, confidence, reason, alternatives } = state.thread;
  const line = (...parts) => element("div", { className: "why muted", dir: "ltr" }, ...parts);
  if (!post || state.view === "flat") return null;
  if (state.view === "true") {
    if (shown[post] < 0) return line("The site does not say what this answers.");
    if (source[post] === "capped") return line("At the depth cap: answers ", linkTo(shown[post]), " or a reply below it.");
    return source[post] === "quoted" ? line("Quotes ", linkTo(shown[post]), "; the site stores no link.") : null;
  }
  if (guess[post] < 0) return line("No parent was likely enough.");
  const sureness = confidence[post] === null ? "" : ` (${percent(confidence[post])})`;
  const others = alternatives[post].flatMap(([other, chance], index) => [index ? ", " : " Or: ", linkTo(other), ` (${percent(chance)})`]);
  const correction = marksOf(post).includes("wrong") ? [" ", element("b", {}, "True parent: "), linkTo(truth[post]), "."] : [];
  return line("Answers ", linkTo(guess[post]), sureness, reason[post] ? `: ${reason[post]}.` : ".", ...others, others.length && ".", ...correction);
}

function item(post) {
  const { time, text } = state.thread, marks = marksOf(post);
  const labels = { wrong: "wrong link", unsure: "uncertain", starter: "starter", hub: "hub" };
  const byline = element("div", { className: "byline" },
    element("b", { className: "author" }, element("bdi", {}, highlighted(authorOf(post)))),
    element("span", { className: "muted", dir: "ltr" }, [post && `#${post}`, time[post]].filter(Boolean).join(" · ")),
    ...[...rolesOf(post), ...marks].map((kind) => element("span", { className: `badge ${kind}` }, labels[kind])),
    post && state.tree.below[post] && element("button", { className: "fold", dir: "ltr", onclick: () => toggle(post) }),
  );
  const node = element("li", { className: ["post", ...marks].join(" "), tabIndex: -1 }, byline, words(text[post]), explanation(post));
  node.dataset.post = post;
  node.style.setProperty("--hue", hueOf(authorOf(post)));
  node.style.setProperty("--depth", Math.max(state.tree.depth[post] - 1, 0));
  return node;
}

function applyFolds() {
  const { order, below } = state.tree;
  let hiddenUntil = -1;
  order.forEach((post, index) => {
    const node = state.items[post], isFolded = state.folded.has(post), button = node.querySelector(".fold");
    node.hidden = index <= hiddenUntil;
    if (isFolded) hiddenUntil = Math.max(hiddenUntil, index + below[post]);
    if (button) {
      button.textContent = `${isFolded ? "Show" : "Hide"} ${counted(below[post], "reply", "replies")}`;
      button.ariaExpanded = !isFolded;
    }
  });
  byId("fold-all").textContent = state.folded.size ? "Unfold all" : "Fold all";
}

function toggle(post) {
  if (!state.folded.delete(post) && post && state.tree.below[post]) state.folded.add(post);
  applyFolds();
}

function goTo(post) {
  if (post === undefined) return;
  if (state.items[post].hidden) {
    for (let above = state.tree.parents[post]; above > 0; above = state.tree.parents[above]) state.folded.delete(above);
    applyFolds();
  }
  state.current = post;
  state.items[post].focus({ preventScroll: true });
  state.items[post].scrollIntoView({ block: "nearest" });
}

function step(direction, isWanted) {
  const order = direction > 0 ? state.tree.order : [...state.tree.order].reverse();
  const next = order.indexOf(state.current) + 1;
  goTo([...order.slice(next), ...order.slice(0, next)].find(isWanted));
}

const nextMarked = () => step(1, (post) => (state.query ? matches(state.thread, post) : marksOf(post).length));

function summary({ site, truth, guess, text, wasTrainedOn }) {
  const scored = truth.filter((parent) => parent >= 0).length;
  const right = truth.filter((parent, post) => parent >= 0 && parent === guess[post]).length;
  const score = scored ? `${right} of ${counted(scored, "link")} recovered (${percent(right / scored)})` : "no true links to check against";
  return [site, counted(text.length - 1, "comment"), score, scored && wasTrainedOn && "the model was trained on this thread"].filter(Boolean).join(" · ");
}

function showThread() {
  const { thread } = state, hasLinks = thread.shown.some((parent) => parent >= 0);
  byId("view-true").disabled = !hasLinks;
  if (state.view === "true" && !hasLinks) state.view = "recovered";
  byId(`view-${state.view}`).checked = true;
  state.tree = layOut({ flat: thread.text.map(() => -1), true: thread.shown, recovered: thread.guess }[state.view]);
  state.folded.clear();
  state.items = thread.text.map((_, post) => item(post));
  byId("title").replaceChildren(highlighted(thread.title));
  byId("summary").textContent = summary(thread);
  byId("next").textContent = state.query ? "Next match" : "Next marked link";
  byId("next").disabled = !state.query && state.view !== "recovered";
  byId("fold-all").disabled = byId("picture").hidden = state.view === "flat";
  const describe = (post) => ({ label: `#${post} ${authorOf(post)}`, linkClasses: marksOf(post).join(" "), roleClasses: rolesOf(post).join(" ") });
  byId("drawing").replaceChildren(drawTree(state.tree, byId("drawing").clientWidth, describe));
  const list = element("ol", { id: "posts", dir: thread.direction });
  for (const post of state.tree.order) list.append(state.items[post]);
  byId("posts").replaceWith(list);
  applyFolds();
}

function listThreads() {
  const options = threads.flatMap((thread, index) => {
    const hits = state.query && thread.text.filter((_, post) => matches(thread, post)).length + state.query.test(thread.title);
    const count = state.query ? counted(hits, "match", "matches") : counted(thread.text.length - 1, "comment");
    return hits === 0 ? [] : [new Option(`\u2068${thread.title}\u2069 (${count})`, index, false, thread === state.thread)];
  });
  byId("threads").replaceChildren(...options);
  byId("listed").textContent = counted(options.length, "thread") + (state.query ? " found" : "");
  if (options.length && !options.some((option) => threads[option.value] === state.thread)) {
    options[0].selected = true;
    pick(options[0].value);
  }
}

function pick(index) {
  Object.assign(state, { thread: threads[index], current: undefined });
}

function setView(view) {
  state.view = view;
  showThread();
}

function search() {
  const wanted = byId("search").value.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  state.query = wanted ? new RegExp(`(${wanted})`, "i") : null;
  listThreads();
  showThread();
}

const KEYS = {
  j: () => step(1, (post) => !state.items[post].hidden),
  k: () => step(-1, (post) => !state.items[post].hidden),
  p: () => goTo(Math.max(state.tree.parents[state.current] ?? 0, 0)),
  f: () => toggle(state.current),
  n: nextMarked,
  "/": () => byId("search").focus(),
  1: () => setView("flat"),
  2: () => setView("true"),
  3: () => setView("recovered"),
};

let typingPause;
byId("search").oninput = () => {
  clearTimeout(typingPause);
  typingPause = setTimeout(search, 200);
};
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  clearTimeout(typingPause);
  search();
  nextMarked();
};
byId("threads").onchange = (event) => {
  pick(event.target.value);
  showThread();
};
byId("views").onchange = (event) => setView(event.target.value);
byId("next").onclick = nextMarked;
byId("fold-all").onclick = () => {
  state.folded = new Set(state.folded.size ? [] : state.tree.replies[0].filter((post) => state.tree.below[post]));
  applyFolds();
};
byId("pages").onchange = (event) => {
  for (const page of ["reader", "corpus"]) byId(page).hidden = page !== event.target.value;
};
byId("reader").onclick = ({ target }) => {
  const link = target.closest("[data-goto]"), post = target.closest("[data-post]");
  if (link) goTo(Number(link.dataset.goto));
  else if (post) state.current = Number(post.dataset.post);
};
document.onkeydown = (event) => {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#search, select");
  if (isTaken || byId("reader").hidden || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
};
const narrow = matchMedia("(max-width: 50rem)");
(narrow.onchange = () => (byId("threads").size = narrow.matches ? 1 : 12))();
listThreads();
showThread();
