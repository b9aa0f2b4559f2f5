// Build the page's nodes. Users' words reach the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const pluralize = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
export const data = JSON.parse(byId("data").textContent);

export function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function check(name, value) {
  for (const input of document.getElementsByName(name)) input.checked = input.value === value;
}
