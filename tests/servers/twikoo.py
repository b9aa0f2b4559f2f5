"""Serve threads as a static blog with real Twikoo comments, which it fetches by POST. See serving.py.

The widget and its cloud function are Twikoo's own. A JSON file stands in for the cloud's database.

    npm install --ignore-scripts twikoo twikoo-func    # and set WIDGET_MODULES to node_modules
"""

import hashlib
import html
import json

from node_site import NodeSite, free_port
from serving import HOST, Post, main

SERVER = """
const fs = require("fs"), Module = require("module"), load = Module._load;
const fits = (row, query) => typeof query == "function" ? query(row) : Object.entries(query).every(
  ([name, test]) => typeof test == "function" ? test(row[name] ?? null) : row[name] === test);
const rows = (all) => ({
  where: (query) => rows(all.filter((row) => fits(row, query))),
  orderBy: (name, way) => rows(all.toSorted((a, b) => (a[name] - b[name]) * (way == "asc" ? 1 : -1))),
  limit: (size) => rows(all.slice(0, size)),
  get: async () => ({ data: all }),
  count: async () => ({ total: all.length }),
});
// Emoticons and highlighting would be loaded from other hosts.
const config = { SHOW_EMOTION: "false", HIGHLIGHT: "false" };
const database = {
  collection: (name) => rows(name == "comment" ? JSON.parse(fs.readFileSync("comments.json")) : [config]),
  command: {
    in: (values) => (value) => values.includes(value),
    neq: (other) => (value) => value !== other,
    lt: (other) => (value) => value < other,
    or: (...queries) => (row) => queries.some((query) => fits(row, query)),
  },
};
// The function limits the requests of each address for as long as it runs.
const auth = { getClientIP: Math.random, getEndUserInfo: () => ({ userInfo: { uid: "reader" } }) };
const cloud = { init: () => ({ auth: () => auth, database: () => database }) };
Module._load = (name, ...rest) => name == "@cloudbase/node-sdk" ? cloud : load(name, ...rest);
const { main } = require("twikoo-func");
require("http").createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  response.writeHead(request.url == "/" ? 200 : 404, { "Content-Type": "application/json",
    "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*" });
  response.end(JSON.stringify(await main(JSON.parse(body || "{}"), {})));
}).listen(process.argv[2]);
"""
EMBED = """<div id="tcomment"></div><script src="/twikoo.min.js"></script>
<script>twikoo.init({{ envId: "{}", el: "#tcomment" }})</script>"""


def _id(number: int | None) -> str | None:
    return hashlib.md5(b"%d" % number).hexdigest() if number else None


class Twikoo(NodeSite):
    def install(self) -> None:
        modules, self.api_port = self.prepare_node("twikoo", "twikoo-func"), free_port()
        self.publish(modules / "twikoo/dist/twikoo.min.js", "www/twikoo.min.js")
        self.write("server.js", SERVER)
        self.env["TWIKOO_LOG_LEVEL"] = "error"
        self.spawn("node", "server.js", str(self.api_port))
        self.wait_for(self.api_port)

    def add(self, posts: list[Post]) -> None:
        self.write_blog(EMBED.format(f"http://{HOST}:{self.api_port}/"))
        self.write(
            "comments.json", json.dumps([self._row(post) for post in self.posts.values() if post.parent])
        )

    def _row(self, post: Post) -> dict[str, object]:
        parent, top = map(_id, self.parent_and_top(post))
        written = int(post.created_at.timestamp() * 1000)
        text = "".join(f"<p>{html.escape(part)}</p>" for part in post.text.split("\n\n"))
        fields = {"_id": _id(post.number), "pid": parent, "rid": top, "nick": post.author, "comment": text}
        return fields | {"url": f"/posts/{post.thread}/", "created": written, "updated": written, "ua": ""}


if __name__ == "__main__":
    main(Twikoo, __doc__)
