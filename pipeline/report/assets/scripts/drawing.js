// Work out a tree's shape, and draw it. `parents` holds each post's parent position, or -1.

export function layOut(parents) {
  const replies = parents.map(() => []);
  parents.forEach((parent, post) => post && replies[Math.max(parent, 0)].push(post));
  const order = [], depth = parents.map(() => 0), below = parents.map(() => 0);
  for (const stack = [0]; stack.length; ) {
    const post = stack.pop();
    order.push(post);
    for (const reply of [...replies[post]].reverse()) {
      depth[reply] = depth[post] + 1;
      stack.push(reply);
    }
  }
  for (const post of [...order].reverse()) {
    for (const reply of replies[post]) below[post] += below[reply] + 1;
  }
  return { parents, replies, order, depth, below };
}

function shape(name, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) node.setAttribute(attribute, value);
  return node;
}

export function drawTree(tree, room, describe) {
  const margin = 16, rowHeight = 30;
  const leaves = tree.order.filter((post) => !tree.below[post]);
  const spacing = Math.min(56, Math.max(13, (room - 2 * margin) / leaves.length));
  const across = [];
  leaves.forEach((post, index) => (across[post] = margin + (index + 0.5) * spacing));
  for (const post of [...tree.order].reverse()) {
    across[post] ??= (across[tree.replies[post][0]] + across[tree.replies[post].at(-1)]) / 2;
  }
  const down = (post) => margin + tree.depth[post] * rowHeight;
  const picture = shape("svg", {
    width: Math.floor(2 * margin + leaves.length * spacing),
    height: 2 * margin + tree.depth.reduce((a, b) => Math.max(a, b)) * rowHeight,
    role: "img",
    "aria-label": "The reply tree; the list below holds the same links",
  });
  const links = shape("g", {}), dots = shape("g", {});
  for (const post of tree.order) {
    const { label, linkClasses, roleClasses } = describe(post), parent = tree.parents[post];
    if (parent >= 0) {
      const bend = down(post) - rowHeight / 2;
      const curve = `M${across[parent]} ${down(parent)}C${across[parent]} ${bend} ${across[post]} ${bend} ${across[post]} ${down(post)}`;
      links.append(shape("path", { d: curve, class: linkClasses }));
    }
    const dot = shape("circle", { cx: across[post], cy: down(post), r: post ? 5 : 8, class: roleClasses, "data-goto": post });
    dot.appendChild(shape("title", {})).textContent = label;
    dots.append(dot);
  }
  picture.append(links, dots);
  return picture;
}
