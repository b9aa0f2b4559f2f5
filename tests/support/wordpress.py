"""A real WordPress on loopback, which a test can change as its owner and readers would."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import CHECKOUT

_CALL = """
$_SERVER['HTTP_HOST'] = '127.0.0.1';
require $argv[1] . '/www/wp-load.php';
echo json_encode($argv[2](...json_decode($argv[3], true)));
"""


@dataclass
class WordPress:
    url: str
    folder: Path
    # What was loaded, by WordPress's ids: {"posts": ..., "comments": ...}.
    loaded: dict

    def call(self, function, *arguments):
        """Call one of WordPress's own functions, such as `wp_delete_comment`."""
        command = ["php", "-r", _CALL, self.folder, function, json.dumps(arguments)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    def comment(self, post, text, parent=0):
        fields = {"comment_post_ID": post, "comment_parent": parent, "comment_author": "Latecomer"}
        return self.call("wp_insert_comment", fields | {"comment_content": text})


@contextmanager
def real_wordpress(corpus, scratch, *options):
    """Serve a Parquet file of threads. The test skips where WordPress is not installed."""
    tool = CHECKOUT / "tests" / "servers" / "wordpress_site.py"
    if not (shutil.which("php") and shutil.which("mariadb") and Path("/usr/share/wordpress").is_dir()):
        pytest.skip("needs Debian's wordpress, mariadb-server and php-cli; .ci/run installs them")
    ids = scratch / "wordpress-ids.json"
    command = [sys.executable, tool, corpus, "0", "--map", ids, *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = re.match(r"READY (\S+) .* log=(\S+)", server.stdout.readline())
            assert ready, "WordPress did not start"
            yield WordPress(ready[1], Path(ready[2]).parent, json.loads(ids.read_text()))
        finally:
            server.terminate()
