// Runs in every frame before its own scripts, and does there what a reader would: scroll, and press "more".
(() => {
  const words = (list) => new RegExp(list.trim().split(/\s*,\s*/).join("|"), "iu");
  const COMMENTS = words(String.raw`
    [ck]omm?ent, repl(y|ies), respon, answer, discuss, diskus, conversa, antwort, réponse, réaction, reacti,
    respuesta, respost, rispost, odpowied, \bsvar, yorum, yanıt, коммент, комент, ответ, відповід, 评论, 評論,
    留言, 回复, 回覆, コメント, 返信, 댓글, 답글, تعليق, ردود`);
  const MORE = words(String.raw`
    \bmore\b, \bolder\b, \bprevious\b, \bearlier\b, \ball\b, \bhidden\b, \bexpand, \bremaining, \bcontinue thread,
    \bmehr\b, weitere, ältere, \balle\b, \bplus\b, \btou[st]\b, \btoutes\b, más, \btod[oa]s\b, \bmais\b, \baltr[ie]\b,
    \bmeer\b, \bfler, więcej, daha, ещ[её], больше, більше, все, 更多, 展开, 展開, 全部, もっと, さらに, 더 ?보기, المزيد`);
  const SHOW = words(String.raw`
    \b(show|view|load|see|read|open|display|join)\b, zeigen, laden, lesen, \bvoir\b, afficher, charger, \blire\b,
    \bver\b, mostra, carica, cargar, carregar, \btoon\b, \blaad\b, \bvisa\b, pokaż, göster, показ, загруз, 查看,
    加载, 載入, 显示, 見る, 表示, 보기, عرض`);
  const NEXT = /^(next( page)?|weiter|nächste|suivante?|siguiente|próxim[oa]|далее|下一[页頁]|次へ|다음)?\s*[›»>→]?$/iu;
  // Nothing with these words is pressed, whatever else it says.
  const NEVER = words(String.raw`
    \b(log|sign) ?(in|on|up|out)\b, regist, subscri, abonn, suscr, accept, akzept, acept, accett, aceit, agree,
    zustimm, einverstanden, consent, cookie, \ballow, \bterms\b, captcha, verify, \bpay, unlock, \b(dis)?like,
    \b(up|down)?vot, recommend, report, \bflag, share, follow, submit, \bsend\b, \bpost\b, publish, \bwrite, \badd\b,
    \bleave\b, delete, \bedit, \bhide\b, \bless\b, fewer, collapse, \bclose, ausblend, verberg, weniger, masquer,
    ocultar, nascondi, скрыть, свернуть, войти, принять, 收起, 隐藏, 登录, 同意, 删除, 提交, 发表, ログイン, 로그인,
    option, \bactions?\b, guideline, polic, newsletter`);
  const NOT_COMMENTS = /articles?|stories|news|\bposts\b|videos?|photos?|artikel|topics|\bfrom\b|\babout\b|^(read|learn) more\W*$/i;
  const MORE_NAME = /(load|show|view|see)[-_]?(more|all|hidden|repl|comments)|more[-_]?(comments|repl)|expand/i;
  const AREA_NAME = /[ck]omm?ent|discuss|repl(y|ies)|conversation|thread/i;
  const CONTROL = "button, a, summary, [role=button], [role=tab], [onclick], input[type=button]";
  const FURNITURE = "nav, header, footer, aside, [role=navigation], [role=menu]";

  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    return attach.call(this, { ...options, mode: "open" });
  };
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];
  window.open = () => null;

  const later = window.setTimeout.bind(window);
  const sleep = (ms) => new Promise((done) => later(done, ms));
  // A frame that is out of sight is never painted.
  const painted = () => Promise.race([new Promise((done) => requestAnimationFrame(() => later(done))), sleep(200)]);
  const above = (node) => node.parentElement || node.getRootNode().host;
  const nameOf = (node) =>
    ["class", "id", "data-testid"].map((name) => node.getAttribute(name) || "").join(" ") + " " + node.localName;

  function* elements(root = document) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elements(element.shadowRoot);
    }
  }

  function* ancestors(node) {
    while ((node = above(node)) && node !== document.body) yield node;
  }

  const isAmongComments = (node) =>
    window !== top || [...ancestors(node)].some((each) => AREA_NAME.test(nameOf(each)));

  function isPageNumber(element, label) {
    const row = [element, ...ancestors(element)].slice(0, 3).find((each) => each.parentElement?.children.length > 1);
    const labels = [...(row?.parentElement.children || [])].map((each) => each.textContent.trim());
    return labels.includes("1") && labels[labels.indexOf(label) - 1] === String(label - 1);
  }

  // Controls are pressed in this order, so that a page of comments is whole before it is turned.
  function rankOf(element, label, hasComments) {
    const namesComments = COMMENTS.test(label), isMore = MORE.test(label), isShow = SHOW.test(label);
    const hasNumber = /\d/.test(label);
    if (namesComments) {
      if (isMore) return 1;
      // "Comments (12)" opens them, and would close them again.
      if (/[ck]omm?ent|discuss|conversa/i.test(label)) return !hasComments && (isShow || hasNumber || /s\W*$/i.test(label)) ? 2 : 0;
      return isShow || hasNumber || /replies/i.test(label) || (!hasComments && /评论|留言|コメント|댓글|коммент/i.test(label)) ? 1 : 0;
    }
    if (NOT_COMMENTS.test(label)) return 0;
    const isPlaced = () => isAmongComments(element) || (hasComments && !element.closest(FURNITURE));
    if ((isMore && (isShow || hasNumber || /^\W*(more|older|更多)\W*$/iu.test(label))) || MORE_NAME.test(nameOf(element))) {
      return isPlaced() ? 1 : 0;
    }
    if (!hasComments) return 0;
    if (/^\d+$/.test(label)) return label > 1 && isPageNumber(element, label) && isPlaced() ? 4 : 0;
    return (label ? NEXT.test(label) : /\bnext\b/i.test(nameOf(element))) && isPlaced() ? 3 : 0;
  }

  function mayPress(element) {
    const control = element.closest(CONTROL) || element;
    if (control.matches(":disabled, [aria-disabled=true], [aria-expanded=true], [aria-haspopup], .disabled, details[open] > *")) return false;
    if (control.form?.querySelector("textarea, input:not([type=hidden])") && control.type === "submit") return false;
    // A link to another page is no control, though one to a later page of comments may be handled by a script.
    const target = control.localName === "a" && /^https?:/.test(control.href) && new URL(control.href);
    if (target && !control.getAttribute("href").startsWith("#") && !target.pathname.startsWith(location.pathname)
        && !/comment/i.test(target.href)) return false;
    return element.checkVisibility({ visibilityProperty: true });
  }

  // A reader cannot press through a dialog that fills the window, such as a paywall or a request for consent.
  function isBehindDialog(element) {
    const box = element.getBoundingClientRect();
    const front = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    const own = new Set([element, ...ancestors(element)]);
    return Boolean(front) && [front, ...ancestors(front)].some((each) => {
      const { width, height } = each.getBoundingClientRect();
      return !own.has(each) && getComputedStyle(each).position === "fixed" && width * height > 0.8 * innerWidth * innerHeight;
    });
  }

  // For each control, how much had been read when it was last pressed.
  const pressedAt = new WeakMap(), numbersPressed = new Set();
  let chosen = null, lastTurn = 0;

  function choose({ hasComments, progress, banned }) {
    let best = null;
    for (const element of elements()) {
      if (element.childElementCount > 4 || /^(script|style|html|body|title|option)$/.test(element.localName)) continue;
      const text = element.textContent;
      if (text.length > 300) continue;
      const own = text.trim() || element.getAttribute("aria-label") || element.title || element.value || "";
      const label = String(own).replace(/\s+/g, " ");
      if (label.length > 60 || NEVER.test(label)) continue;
      const rank = rankOf(element, label, hasComments);
      if (!rank || (rank > 2 && lastTurn && rank !== lastTurn) || (rank === 4 && numbersPressed.has(label))) continue;
      // Of nested elements with one label the innermost is pressed, since a click rises through the others.
      if (best && rank >= best.rank && !(best.element.contains(element) && rank === best.rank)) continue;
      if ([...element.children].some((child) => text.trim() && child.textContent.trim() === text.trim())) continue;
      const isControl = element.closest(CONTROL) || getComputedStyle(element).cursor === "pointer"
        || MORE_NAME.test(nameOf(element));
      const kind = label.replace(/\d+/g, "0") || nameOf(element);
      const isSpent = pressedAt.has(element) && (rank === 2 || pressedAt.get(element) >= progress);
      if (isControl && !isSpent && !banned.includes(kind) && mayPress(element)) best = { element, rank, kind, label };
    }
    chosen = best;
    return best && { kind: best.kind, rank: best.rank };
  }

  function markup(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/[&<]/g, (sign) => sign === "&" ? "&amp;" : "&lt;");
    if (node.nodeType !== Node.ELEMENT_NODE || /^(style|noscript|svg|template)$/.test(node.localName)) return "";
    if (node.localName === "script") return node.type.includes("ld+json") ? node.outerHTML : "";
    const slotted = node.localName === "slot" ? node.assignedNodes({ flatten: true }) : [];
    const inner = [...(slotted.length ? slotted : (node.shadowRoot || node).childNodes)].map(markup).join("");
    const attributes = [...node.attributes].map(({ name, value }) =>
      ` ${name}="${value.replace(/&/g, "&amp;").replace(/"/g, "&quot;")}"`);
    return `<${node.localName}${attributes.join("")}>${inner}${node.localName === "br" ? "" : `</${node.localName}>`}`;
  }

  function size() {
    let total = document.body?.innerText.length || 0;
    for (const { shadowRoot } of elements()) {
      for (const child of shadowRoot?.children || []) total += child.localName === "style" ? 0 : child.innerText?.length || 0;
    }
    return total;
  }

  const reader = {
    choose,
    html: () => markup(document.documentElement),

    // Wait, and then say how much text there is; null while the document is loading.
    async pause(ms) {
      await sleep(ms);
      return document.readyState === "complete" ? size() : null;
    },

    // Go down a window at a time, since a widget may load only when it comes into sight.
    async scroll() {
      for (let step = 0, before = -1; step < 60 && scrollY > before; step++) {
        before = scrollY;
        scrollBy({ top: 0.9 * innerHeight, behavior: "instant" });
        await painted();
      }
    },

    // Bring the end of the comments into sight, which may be in a panel that scrolls by itself.
    async reveal() {
      const all = [...elements()];
      const areas = all.filter((each) => AREA_NAME.test(nameOf(each)) && each.checkVisibility());
      for (const [area, block] of [[areas[0], "end"], [areas.at(-1), "center"]]) {
        area?.scrollIntoView({ block, behavior: "instant" });
        await painted();
      }
      for (const panel of all) {
        if (panel.scrollHeight > panel.clientHeight + 50 && panel.clientHeight > 150
            && /auto|scroll/.test(getComputedStyle(panel).overflowY)) panel.scrollTop = panel.scrollHeight;
      }
      await painted();
    },

    press(progress) {
      const { element, rank, label } = chosen;
      element.scrollIntoView({ block: "center", behavior: "instant" });
      if (isBehindDialog(element)) return false;
      pressedAt.set(element, progress);
      if (rank > 2) lastTurn = rank;
      if (rank === 4) numbersPressed.add(label);
      element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true, view: window }));
      return true;
    },
  };
  Object.defineProperty(window, "__replytree", { value: Object.freeze(reader) });
})();
