// Keep the user's labels in the browser, by id, so that they outlast a reload and a newer report.

import { data, element } from "./dom.js";

const STORAGE_KEY = `replytree labels ${data.corpus}`;
let unsaved = null;

// Each value is { site, thread, post, parent, sample }, where a null parent means that the user could not tell.
export function storedLabels() {
  try {
    return unsaved ?? JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
  } catch {
    return (unsaved = {});
  }
}

export const labelKey = (thread, post) => `${thread.key} ${thread.postId[post]}`;
export const isStorageWorking = () => unsaved === null;

export function storeLabel(thread, post, parent, sample) {
  const labels = storedLabels();
  labels[labelKey(thread, post)] = { site: thread.siteId, thread: thread.id, post: thread.postId[post], parent: thread.postId[parent] ?? null, sample };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(labels));
  } catch {
    unsaved = labels;
  }
}

// The ids hold no comma, quote or formula sign, so they need no escaping.
export function downloadLabels() {
  const rows = Object.values(storedLabels()).filter(({ parent }) => parent !== null);
  const header = { thread: "thread_id", post: "post_id", parent: "parent_id", sample: "sample", ...(data.hasSeveralSites && { site: "site" }) };
  const lines = [header, ...rows].map((row) => Object.keys(header).map((name) => row[name]).join());
  const href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  element("a", { href, download: "labels.csv" }).click();
}
