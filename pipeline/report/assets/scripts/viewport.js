// Say which post the reader is at, and bring a post into view, below the toolbar and above any panel.

const MARGIN = 8;

function visibleBand() {
  const page = document.querySelector("main > div:not([hidden])");
  const panel = page.querySelector(".question:not([hidden])")?.getBoundingClientRect();
  return [page.querySelector(".tools").getBoundingClientRect().bottom, Math.min(innerHeight, panel?.top ?? Infinity)];
}

export function isInView(node) {
  const [top, bottom] = visibleBand(), box = node.getBoundingClientRect();
  return !node.hidden && box.bottom > top + 4 * MARGIN && box.top < bottom - 2 * MARGIN;
}

export function firstInView(list) {
  const nodes = [...list.children].filter((node) => !node.hidden), [top] = visibleBand();
  let [low, high] = [0, nodes.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (nodes[middle].getBoundingClientRect().bottom > top + 4 * MARGIN) high = middle;
    else low = middle + 1;
  }
  return nodes[low];
}

let adjustment;

// Posts off screen have estimated heights, which change as they come into view, so the scroll is repeated.
function keepAdjusting(distance, frames = 4) {
  stopAdjusting();
  scrollBy(0, distance());
  if (frames) adjustment = requestAnimationFrame(() => keepAdjusting(distance, frames - 1));
}

export const stopAdjusting = () => cancelAnimationFrame(adjustment);

export function placeAt(node, offset) {
  keepAdjusting(() => node.getBoundingClientRect().top - offset);
}

// Show the post's start, or its first match if that lies further down than the screen reaches.
export function reveal(node, inside) {
  keepAdjusting(() => {
    const [top, bottom] = visibleBand(), box = node.getBoundingClientRect(), match = inside?.getBoundingClientRect();
    if (match && match.bottom - box.top > bottom - top - MARGIN) return match.top - (top + bottom) / 2;
    return box.top >= top && box.bottom <= bottom ? 0 : box.top - top - MARGIN;
  });
}
