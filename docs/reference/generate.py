"""Write the reference pages from the command's help and the package's docstrings.

python docs/reference/generate.py
"""

import inspect
import re
from pathlib import Path

import typer

import replytree
from replytree.cli.commands import app

FOLDER = Path(__file__).parent
NOTICE = "<!-- Written by generate.py. Change the help or the docstring, and run `make docs`. -->"
# The options that all of these commands have are listed once.
SHARED_BY = {"Reading options": ("import", "show"), "Selection options": ("publish", "train", "analyze")}


def commands_page():
    program = typer.main.get_command(app)
    usages, options = {}, {}
    for name, command in program.commands.items():
        context = command.make_context(name, [], resilient_parsing=True)
        usages[name] = (
            " ".join(command.collect_usage_pieces(context))
            .replace("{", "")
            .replace("...}", "")
            .replace("}", "")
        )
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        options[name] = [(re.sub(r" <(list.*|path|str)>$", "", flags), meaning) for flags, meaning in records]
    shared = {
        title: [row for row in options[first] if all(row in options[name] for name in others)]
        for title, (first, *others) in SHARED_BY.items()
    }
    parts = ["# Commands", NOTICE, _prose(program.help)]
    for name, command in program.commands.items():
        taken = {title: rows for title, rows in shared.items() if set(rows) <= set(options[name])}
        own = [row for row in options[name] if not any(row in rows for rows in taken.values())]
        links = " and ".join(f"[the {title.lower()}](#{title.lower().replace(' ', '-')})" for title in taken)
        parts += [f"## {name}", f"`replytree {name} {usages[name]}`", _prose(command.help)]
        parts += [_table("Option", own), links and f"It also takes {links}."]
    for title, rows in shared.items():
        parts += [f"## {title}", _table("Option", rows)]
    return "\n\n".join(filter(None, parts)) + "\n"


def python_page():
    parts = ["# Python functions", NOTICE, "[Using Python](../api.md) says what they have in common."]
    for name in sorted(replytree.__all__):
        if inspect.isfunction(function := getattr(replytree, name)):
            parameters = inspect.signature(function).parameters.values()
            plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
            parts += [f"## {name}", f"`replytree.{name}{plain}`", *_docstring(inspect.getdoc(function))]
    return "\n\n".join(parts) + "\n"


def _docstring(text):
    """Yield a docstring's paragraphs, with its `Args:` as a table."""
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("Args:"):
            entries = re.split(r"\n {4}(?! )", paragraph)[1:]
            yield _table("Argument", (entry.split(": ", 1) for entry in entries))
        else:
            yield _prose(paragraph)


def _table(heading, rows):
    lines = [f"| `{name}` | {_prose(meaning)} |" for name, meaning in (map(_cell, row) for row in rows)]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if lines else ""


def _cell(text):
    return text.replace("|", "\\|")


def _prose(text):
    return "\n\n".join(" ".join(paragraph.replace("\b", "").split()) for paragraph in text.split("\n\n"))


PAGES = {FOLDER / "commands.md": commands_page, FOLDER / "python.md": python_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8")
