"""Run Node programs on loopback for the launchers of comment widgets, with MariaDB where they need it."""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

from serving import HOST, Post, Site, SiteError

# Loaded ahead of each program, so that it neither reaches nor is reached from another machine.
LOOPBACK_ONLY = """
const net = require("net"), dns = require("dns");
const { connect } = net.Socket.prototype, { listen } = net.Server.prototype;
net.Socket.prototype.connect = function (...given) {
  const first = given.flat()[0], host = (typeof first == "object" ? first.host : given[1]) || "localhost";
  if (typeof host != "string" || /^(localhost|127\\.)/.test(host)) return connect.apply(this, given);
  process.nextTick(() => this.destroy(new Error(`outside calls are off: ${host}`)));
  return this;
};
net.Server.prototype.listen = function (port, host, ...rest) {
  const isPort = /^\\d+$/.test(port);
  return listen.call(this, port, ...(isPort ? ["127.0.0.1"] : []),
    ...[host, ...rest].filter((each) => !isPort || typeof each == "function"));
};
dns.setServers(["127.0.0.1"]);
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def sql_row(*values: object) -> str:
    texts = ("NULL" if value is None else f"_utf8mb4 x'{str(value).encode().hex()}'" for value in values)
    return f"({', '.join(texts)})"


class NodeSite(Site):
    """A site whose packages are in the folder that the variable WIDGET_MODULES names."""

    def prepare_node(self, *packages: str) -> Path:
        modules = Path(os.environ.get("WIDGET_MODULES", "node_modules")).resolve()
        if missing := [name for name in packages if not (modules / name).is_dir()]:
            raise SiteError(f"{', '.join(missing)} not in {modules}; see --help")
        self.write("loopback_only.js", LOOPBACK_ONLY)
        self.env |= {"NODE_PATH": str(modules), "NODE_OPTIONS": f"-r {self.folder}/loopback_only.js"}
        return modules

    def parent_and_top(self, post: Post) -> tuple[int | None, int | None]:
        """Return the comment that a post answers and the top-level comment above it, if it is a reply."""
        above = []
        while post.parent and post.parent != post.thread:
            above.append(post.parent)
            post = self.posts[post.parent]
        return (above[0], above[-1]) if above else (None, None)

    def publish(self, source: Path, name: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, self.folder / name)

    def wait_for(self, port: int) -> None:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex((HOST, port)) == 0:
                    return
            time.sleep(0.2)
        raise self.failure(f"nothing listens on port {port}")

    def start_database(self) -> None:
        """Start MariaDB with an empty database named `site`, which any user may use."""
        self.database_port = free_port()
        options = ["--no-defaults", f"--datadir={self.folder}/database", "--innodb-log-file-size=16M"]
        options += ["--innodb-flush-log-at-trx-commit=0", *(["--user=root"] if os.geteuid() == 0 else [])]
        self.run("mariadb-install-db", *options)
        network = [f"--bind-address={HOST}", f"--port={self.database_port}", f"--socket={self.folder}/socket"]
        self.spawn("/usr/sbin/mariadbd", *options, *network, "--skip-grant-tables")
        self.wait_for(self.database_port)
        self.sql("CREATE DATABASE site CHARACTER SET utf8mb4;", database="mysql")

    def sql(self, statements: str, database: str = "site") -> None:
        self.write("load.sql", statements)
        client = f"mariadb --no-defaults --socket=socket {database} < load.sql"
        self.run("sh", "-c", client)

    def command(self) -> list[str]:
        return [sys.executable, "-m", "http.server", "--bind", HOST, "--directory", "www", str(self.port)]
