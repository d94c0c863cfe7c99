"""Checks that publisher/ and sql/ keep to the rules in "The tree" of docs/development.md.

Usage: python scripts/layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from posixpath import dirname, splitext

# From low to high. A layer includes only itself and those before it.
LAYERS = [
    "base",
    "metrics",
    "encode",
    "relay",
    "pg",
    "store",
    "sink",
    "tracing",
    "config",
    "instance",
    "ops",
    "admin",
    "daemon",
    "cli",
]
LIBRARY_FOLDERS = {
    "libpq": ("pg/",),
    "librdkafka/": ("sink/kafka/",),
    "curl/": ("sink/http/", "sink/registry/"),
    "microhttpd": ("admin/",),
    "libconfig": ("config/",),
}
RELAY_MAY_INCLUDE = ("relay/", "base/", "encode/", "metrics/counters.h")
SQL_FOLDERS = ("store/", "pg/")
SQL_HEADERS = ("store/query.h", "store/operator/rows.h", "pg/connection.h", "pg/params.h")

Texts = dict[str, str]
Graph = dict[str, set[str]]


def read(folder: Path, pattern: str) -> Texts:
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob(pattern))}


def includes(text: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE)


def own_includes(sources: Texts, path: str) -> list[str]:
    return [header for header in includes(sources[path]) if header in sources]


def layer(path: str) -> str:
    return "cli" if path == "main.c" else path.split("/")[0]


def check_layers(sources: Texts) -> Iterator[str]:
    for name in sorted({layer(path) for path in sources} - set(LAYERS)):
        yield f"{name}: is not one of the layers"
    for path in sources:
        above = LAYERS[LAYERS.index(layer(path)) + 1 :] if layer(path) in LAYERS else []
        for header in own_includes(sources, path):
            if layer(header) in above:
                yield f"{path}: includes {header}, of a higher layer"
            elif layer(path) == "relay" and not header.startswith(RELAY_MAY_INCLUDE):
                yield f"{path}: includes {header}, which relay/ may not"


def check_libraries(sources: Texts) -> Iterator[str]:
    for path, text in sources.items():
        for header in includes(text):
            for library, folders in LIBRARY_FOLDERS.items():
                if library in header and header not in sources and not path.startswith(folders):
                    yield f"{path}: includes {header}, which belongs in {' or '.join(folders)}"


def circles(graph: Graph) -> Iterator[str]:
    """Takes an edge out of each circle that it finds, until none is left."""
    edges = {node: sorted(others - {node}) for node, others in graph.items()}
    while True:
        try:
            TopologicalSorter(edges).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            edges[circle[0]].remove(circle[1])
            yield " -> ".join(circle)


def modules_used(sources: Texts, path: str, seen: set[str]) -> Iterator[str]:
    """A header without a .c file counts as a part of each file in its folder that includes it."""
    for header in own_includes(sources, path):
        module = splitext(header)[0]
        if f"{module}.c" in sources or dirname(header) != dirname(path):
            yield module
        elif header not in seen:
            seen.add(header)
            yield from modules_used(sources, header, seen)


def check_circles(sources: Texts) -> Iterator[str]:
    modules: Graph = {}
    folders: Graph = {}
    for path in sources:
        modules.setdefault(splitext(path)[0], set()).update(modules_used(sources, path, set()))
        folders.setdefault(dirname(path), set()).update(map(dirname, own_includes(sources, path)))
    yield from (f"circle of modules: {circle}" for circle in circles(modules))
    yield from (f"circle of folders: {circle}" for circle in circles(folders))


def check_sql_users(sources: Texts, statements: Texts) -> Iterator[str]:
    # "session" alone is too common a word to be taken for sql/session.sql.
    names = {splitext(path)[0] for path in statements if "/" in path}
    for path, text in sources.items():
        if path.startswith(SQL_FOLDERS):
            continue
        code = re.sub(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/', r"\1", text, flags=re.DOTALL)
        strings = re.findall(r'"((?:\\.|[^"\\\n])*)"', code)
        uses = [header for header in includes(text) if header in SQL_HEADERS]
        uses += re.findall(r"\b(bind_\w+)\s*\(", code)
        uses += [string for string in strings if string in names or string.startswith("sql/")]
        for use in sorted(set(uses)):
            yield f"{path}: uses {use}, but SQL belongs in store/ and pg/"


def check_parameters(statements: Texts) -> Iterator[str]:
    """PL/pgSQL's EXECUTE has only numbered parameters, and takes its statement as a string."""
    for path, text in statements.items():
        code = re.sub(r"--.*|'[^']*'", "", text)
        if found := re.search(r"\$\d+", code):
            yield f"sql/{path}: has {found[0]}; give each parameter a :name"


def breaches(root: Path) -> list[str]:
    sources = read(root / "publisher", "*.[ch]")
    statements = read(root / "sql", "*.sql")
    return [
        *check_layers(sources),
        *check_libraries(sources),
        *check_circles(sources),
        *check_sql_users(sources, statements),
        *check_parameters(statements),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or None)
