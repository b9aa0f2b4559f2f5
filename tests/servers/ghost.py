"""Serve threads from real Ghost 6, with its default theme and its own comment widget. See serving.py.

    npm install --ignore-scripts @tryghost/comments-ui    # and set WIDGET_MODULES to node_modules
    apt-get install mariadb-server

Ghost needs Node 22 on PATH. Unpack `npm pack ghost` as node_modules/ghost, and in that folder run
`npm install --ignore-scripts --omit=dev --omit=optional --legacy-peer-deps`.
"""

import html
import json
import shutil
import uuid
import zlib

from node_site import NodeSite, sql_row
from serving import HOST, Post, main

MIGRATE = """
const Migrator = require(process.argv[1] + "/node_modules/knex-migrator");
new Migrator({ knexMigratorFilePath: process.argv[1] }).init().then(() => process.exit());
"""
SETTINGS = """
DELETE FROM posts_tags; DELETE FROM posts_authors; DELETE FROM posts_meta; DELETE FROM posts;
INSERT IGNORE INTO settings (id, `group`, `key`, value, type, created_at)
  VALUES ('1', 'comments', 'comments_enabled', 'all', 'string', now());
UPDATE settings SET value = 'all' WHERE `key` = 'comments_enabled';
"""


def _id(number: int | None) -> str | None:
    return f"6a{number:022x}" if number else None


class Ghost(NodeSite):
    def install(self) -> None:
        modules = self.prepare_node("ghost", "@tryghost/comments-ui")
        self.ghost = (modules / "ghost").resolve()
        shutil.copytree(self.ghost / "content", self.folder / "content")
        self.publish(
            modules / "@tryghost/comments-ui/umd/comments-ui.min.js",
            "content/themes/source/assets/comments-ui.js",
        )
        (self.folder / "current").symlink_to(self.ghost)
        self.start_database()
        site = f"http://{HOST}:{self.port}"
        connection = {"host": HOST, "port": self.database_port, "user": "root", "database": "site"}
        config = {
            "url": site,
            "server": {"host": HOST, "port": self.port},
            "database": {"client": "mysql2", "connection": connection},
            "paths": {"contentPath": str(self.folder / "content")},
            "logging": {"transports": ["stdout"], "level": "error"},
            "privacy": {"useTinfoil": True},
            "comments": {"url": f"{site}/assets/comments-ui.js"},
            # These would be loaded from a CDN.
            **{name: {"url": False} for name in ("portal", "sodoSearch", "announcementBar", "adminToolbar")},
        }
        self.write("config.production.json", json.dumps(config))
        self.env["NODE_ENV"] = "production"
        self.run("node", "-e", MIGRATE, str(self.ghost))
        self.sql(SETTINGS)

    def add(self, posts: list[Post]) -> None:
        self.sql("\n".join(map(self._statements, posts)))

    def _statements(self, post: Post) -> str:
        own, when = _id(post.number), f"{post.created_at:%F %T}"
        text = "".join(f"<p>{html.escape(part)}</p>" for part in post.text.split("\n\n"))
        if not post.parent:
            columns = "id, comment_id, uuid, title, slug, html, status, email_recipient_filter"
            values = (own, own, uuid.uuid4(), post.title, f"post-{post.number}", text, "published", "all")
            return (
                f"INSERT INTO posts ({columns}, created_at, updated_at, published_at)"
                f" VALUES {sql_row(*values, when, when, when)};"
                "INSERT INTO posts_authors (id, post_id, author_id)"
                f" SELECT '{own}', '{own}', id FROM users LIMIT 1;"
            )
        parent, top = self.parent_and_top(post)
        member = _id(zlib.crc32(post.author.encode()) + 1)
        about = (member, uuid.uuid4(), member, f"{member}@example.invalid", post.author, when)
        values = (
            own,
            _id(post.thread),
            member,
            _id(top),
            _id(parent if parent != top else None),
            text,
            when,
            when,
        )
        return (
            "INSERT IGNORE INTO members (id, uuid, transient_id, email, name, created_at)"
            f" VALUES {sql_row(*about)};"
            "INSERT INTO comments"
            " (id, post_id, member_id, parent_id, in_reply_to_id, html, created_at, updated_at)"
            f" VALUES {sql_row(*values)};"
        )

    def command(self) -> list[str]:
        return ["node", str(self.ghost / "index.js")]


if __name__ == "__main__":
    main(Ghost, __doc__)
