"""Writes the pages that list every command, from its help, and every Python call, from its source.

Usage: call_pages.py WEIR
"""

import ast
import copy
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "python/weir"
MARK = "<!-- `make docs` writes what follows"

HELP_COLUMN = 30
# The help's headings for the flags that several commands share, by their first words.
SHARED_SECTIONS = {
    "FOR A NEW TABLE": "Flags for a new table",
    "INPUT": "Flags for input",
    "SYNC TO A CATALOG": "Flags for a catalog",
    "GENERAL": "General flags",
}
Entries = dict[str, str]


def linked(text: str) -> str:
    """The help names a page by its path from the root."""
    return re.sub(r"docs/reference/([\w-]+\.md)", r"[\1](\1)", text)


def table(heading: str, entries: Entries) -> str:
    rows = [[f"`{name}`", linked(meaning)] for name, meaning in entries.items()]
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    return f"| {heading} | Meaning |\n|---|---|\n" + "".join(f"| {line} |\n" for line in lines)


def sections_of(help_text: str) -> dict[str, Entries]:
    sections: dict[str, Entries] = {}
    for heading, body in re.findall(r"^([A-Z][A-Z ].*):\n((?: .*\n)+)", help_text, re.MULTILINE):
        entries = sections[heading] = {}
        for entry in re.findall(rf"^ {{1,12}}\S.*\n(?: {{{HELP_COLUMN}}}.*\n)*", body, re.M):
            first, _, rest = entry.partition("\n")
            # A name that reaches into the second column has a line to itself.
            cut = len(first) if first.endswith(" ") else HELP_COLUMN
            name, *notes = re.split(r" (?=REQUIRED|Needs:|Excludes:)", first[:cut])
            note = "".join(f" ({each.strip().lower().replace(':', '')})" for each in notes)
            entries[" ".join(name.split())] = " ".join((first[cut:] + " " + rest + note).split())
    return sections


def helps(weir: str, words: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    text = subprocess.check_output([weir, *words, "--help"], text=True)
    below = sections_of(text).get("SUBCOMMANDS", {})
    if not below:
        yield " ".join(words), text
    for word in below:
        yield from helps(weir, (*words, word))


def commands_page(weir: str) -> Iterator[str]:
    shared: dict[str, Entries] = {title: {} for title in SHARED_SECTIONS.values()}
    for command, text in helps(weir):
        summary, usage = [line for line in text.splitlines() if line][:2]
        own: Entries = {}
        others = []
        for heading, entries in sections_of(text).items():
            entries.pop("-h, --help", None)
            title = next((v for k, v in SHARED_SECTIONS.items() if heading.startswith(k)), None)
            if title is None:
                own |= entries
                continue
            shared[title] = entries | shared[title]
            flags = ", ".join(f"`{flag}`" for flag in re.findall(r"--[\w-]+", " ".join(entries)))
            others.append(f"- [{title}](#{title.lower().replace(' ', '-')}): {flags}\n")
        yield f"## weir {command}\n\n{summary}.\n\n```\n{usage}\n```\n"
        yield table("Argument or flag", own)
        if others:
            yield "".join(others)
    for title, entries in shared.items():
        yield f"## {title}\n\n{table('Flag', entries)}"


def definitions(module: str) -> dict[str, ast.ClassDef | ast.FunctionDef]:
    tree = ast.parse((PACKAGE / f"{module}.py").read_text())
    return {
        each.name: each for each in tree.body if isinstance(each, ast.ClassDef | ast.FunctionDef)
    }


def keywords_of(name: str, classes: dict[str, ast.ClassDef | ast.FunctionDef]) -> list[str]:
    """The names in a TypedDict, those of its bases too."""
    kind = classes.get(name)
    if not isinstance(kind, ast.ClassDef):
        return []
    inherited = [each for base in kind.bases for each in keywords_of(ast.unparse(base), classes)]
    return inherited + [ast.unparse(f.target) for f in kind.body if isinstance(f, ast.AnnAssign)]


def describe(name: str, call: ast.FunctionDef, module: str, doc: str) -> Iterator[str]:
    arguments = copy.deepcopy(call.args)
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    shown = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(arguments))
    gives = "" if call.name == "__init__" or call.returns is None else ast.unparse(call.returns)
    is_property = "property" in map(ast.unparse, call.decorator_list)
    signature = name if is_property else f"{name}({shown})"
    yield f"### {name}\n\n```\n{signature}{gives and ' -> '}{gives.strip(chr(39))}\n```\n"
    prose, _, own = re.sub(r">>> .*\n*", "", doc).partition("\nArgs:\n")
    yield prose.strip() + "\n"
    if own:
        parts = re.findall(r"^(\w+): (.*(?:\n .*)*)", inspect.cleandoc("\n" + own), re.MULTILINE)
        yield table("Argument", {each: " ".join(meaning.split()) for each, meaning in parts})
    if call.args.kwarg and isinstance(kind := call.args.kwarg.annotation, ast.Subscript):
        classes = definitions("_fields") | definitions("_arguments") | definitions(module)
        names = ", ".join(f"`{each}`" for each in keywords_of(ast.unparse(kind.slice), classes))
        yield f"The [keyword arguments](fields.md#options) are {names}.\n"


def python_page() -> Iterator[str]:
    yield from functions_of_python("Functions", "_functions", "weir")
    yield from classes_of_python()
    yield from functions_of_python("Ray", "ray", "weir.ray")


def functions_of_python(title: str, module: str, prefix: str) -> Iterator[str]:
    yield f"## {title}\n"
    for name, call in definitions(module).items():
        if isinstance(call, ast.FunctionDef) and not name.startswith("_"):
            yield from describe(f"{prefix}.{name}", call, module, ast.get_docstring(call) or "")


def classes_of_python() -> Iterator[str]:
    modules = {"Table": "_table", "TableMerger": "_statements", "View": "_view", "Rows": "_rows"}
    modules |= {"Mirror": "_mirror"}
    for name, module in modules.items():
        kind = definitions(module)[name]
        yield f"## {name}\n\n{ast.get_docstring(kind)}\n"
        for call in kind.body:
            if not isinstance(call, ast.FunctionDef) or not (doc := ast.get_docstring(call)):
                continue
            if call.name == "__init__":
                yield from describe(f"weir.{name}", call, module, doc)
            elif not call.name.startswith("_"):
                yield from describe(f"{name}.{call.name}", call, module, doc)


def pages(weir: str) -> dict[Path, str]:
    """What each page should hold. Its text up to the line with the mark is kept."""
    wanted = {}
    for name, parts in [("flags.md", commands_page(weir)), ("python-api.md", python_page())]:
        path = ROOT / "docs/reference" / name
        text = path.read_text()
        wanted[path] = "\n".join([text[: text.index("\n", text.index(MARK)) + 1], *parts])
    return wanted


if __name__ == "__main__":
    for page, content in pages(sys.argv[1]).items():
        page.write_text(content)
