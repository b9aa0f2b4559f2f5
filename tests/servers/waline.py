"""Serve threads as a static blog with real Waline comments, from a server on another port. See serving.py.

npm install --ignore-scripts @waline/vercel @waline/client    # and set WIDGET_MODULES to node_modules
apt-get install mariadb-server
"""

import html

from node_site import NodeSite, free_port, sql_row
from serving import HOST, Post, main

TABLES = """
CREATE TABLE wl_Comment (id INT PRIMARY KEY, pid INT, rid INT, nick TEXT, url TEXT, comment MEDIUMTEXT,
  insertedAt DATETIME, status VARCHAR(50), user_id INT, ip TEXT, link TEXT, mail TEXT, sticky BOOL,
  `like` INT, ua TEXT, createdAt DATETIME, updatedAt DATETIME);
CREATE TABLE wl_Users (id INT PRIMARY KEY, display_name TEXT, email TEXT, url TEXT, type TEXT, avatar TEXT,
  label TEXT);
"""
EMBED = """<link rel="stylesheet" href="/waline.css"><div id="waline"></div><script type="module">
import {{ init }} from "/waline.js"; init({{ el: "#waline", serverURL: "{}", emoji: false }});</script>"""


class Waline(NodeSite):
    def install(self) -> None:
        modules, self.api_port = self.prepare_node("@waline/vercel", "@waline/client"), free_port()
        for name in ("waline.js", "waline.css"):
            self.publish(modules / "@waline/client/dist" / name, f"www/{name}")
        self.write("www/oauth.json", '{"services": []}')
        self.start_database()
        self.sql(TABLES)
        self.env |= {"MYSQL_DB": "site", "MYSQL_USER": "root", "MYSQL_PASSWORD": "", "JWT_TOKEN": "unused"}
        self.env |= {"MYSQL_PORT": str(self.database_port), "AKISMET_KEY": "false", "TZ": "UTC"}
        self.env |= {"OAUTH_URL": f"http://{HOST}:{self.port}/oauth.json", "DISABLE_REGION": "true"}
        self.spawn("node", str(modules / "@waline/vercel/vanilla.js"), str(self.api_port))
        self.wait_for(self.api_port)

    def add(self, posts: list[Post]) -> None:
        self.write_blog(EMBED.format(f"http://{HOST}:{self.api_port}"))
        rows = [
            sql_row(
                post.number,
                *self.parent_and_top(post),
                post.author,
                f"/posts/{post.thread}/",
                html.escape(post.text, quote=False),
                f"{post.created_at:%F %T}",
                "approved",
            )
            for post in posts
            if post.parent
        ]
        columns = "id, pid, rid, nick, url, comment, insertedAt, status"
        self.sql(f"INSERT INTO wl_Comment ({columns}) VALUES {', '.join(rows)};")


if __name__ == "__main__":
    main(Waline, __doc__)
