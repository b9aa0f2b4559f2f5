"""What every command shares: help, signals, pipes and progress bars."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from support import run_command
from support.commands import run_here
from support.threads import invented_forum, thread_frame

COMMAND = [sys.executable, "-m", "replytree.cli"]
# Stands for a slow write, which a library may turn into an error of its own when it is interrupted.
STALLED = """
import time
from replytree.cli.app import main
from replytree.pipeline.store import DatasetWriter

def stall(*_):
    try:
        print("stalled", flush=True)
        time.sleep(60)
    except KeyboardInterrupt:
        raise ImportError("the extension failed to load")

DatasetWriter.flush = stall
main()
"""


@pytest.fixture
def table(tmp_path):
    thread_frame([0, 1]).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def roles_of(table):
    """Return the lines in which every command says how it read the table."""
    names = "thread_id, post_id, position, parent_id, author, created_at, text"
    return f"{table}: read {names}\n{table}: found no column for score\n"


def test_no_summary_is_cut_short_in_the_help(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands = run_here("--help").stdout.partition("Commands:")[2]
    assert "reconstruct" in commands and "..." not in commands


def test_several_methods_may_follow_one_option(tmp_path):
    invented_forum(5).to_parquet(tmp_path / "in.parquet")
    result = run_here("evaluate", tmp_path / "in.parquet", "--method", "last", "wang:window=fixed", "--json")
    assert list(json.loads(result.stdout)["methods"]) == ["last", "wang:window=fixed", "first"]


def test_more_alternatives_than_the_model_gives_are_refused(table):
    result = run_here("reconstruct", table, "-o", table.with_name("out.csv"), "--top-k", 11)
    assert (result.returncode, result.stderr) == (2, "error: top-k must be from 1 to 10, not 11\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_quiet_and_leaves_no_draft(table, number):
    command = [sys.executable, "-c", STALLED, "flatten", table, "-o", table.with_name("flat")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "stalled\n"
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (roles_of(table), 128 + number)
    assert list(table.parent.iterdir()) == [table]


def test_ctrl_c_is_quiet_while_a_crawls_worker_starts(tmp_path):
    command = [*COMMAND, "demo", "-o", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        assert process.stderr.readline().startswith("Serving an invented blog")
        time.sleep(0.3)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)


def test_a_closed_pipe_is_quiet(table):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "show", table], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr.decode()) == (1, roles_of(table))


def test_a_tree_is_drawn_where_the_output_cannot_spell_it(table):
    assert "?? [p1" in run_command("show", table, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout


def test_a_terminal_shows_progress(table):
    screen, terminal = pty.openpty()
    command, shown = [*COMMAND, "flatten", table, "-o", table.with_name("flat.csv")], b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}), suppress(OSError):
        os.close(terminal)
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert b"Flattening posts" in shown and shown.endswith(b"hid 2 links, kept 0\r\n")


def test_a_notebook_shows_progress_and_then_clears_it(table):
    manager = pytest.importorskip("jupyter_client.manager")
    code = f"import replytree; replytree.reconstruct({str(table)!r}, method='last');"
    messages = []
    with manager.run_kernel() as kernel:
        kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    first, *_, last = (each["content"]["data"] for each in messages if "display_data" in each["msg_type"])
    assert first["text/html"] == "<progress></progress> Reconstructing posts: 0"
    assert last["text/html"] == ""
