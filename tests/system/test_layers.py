"""scripts/layers.py, on small trees that each break one rule."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[2] / "scripts/layers.py"

SOUND = {
    "publisher/base/log.h": "",
    "publisher/metrics/exposition.h": "",
    "publisher/pg/wire.h": "#include <libpq-fe.h>",
    "publisher/store/query.h": '#include "pg/wire.h"',
    "publisher/store/a.h": "",
    "publisher/store/a.c": '#include "store/parts.h"\nbind_int(p, "n", 1); db_query(db, "ops/list");',
    "publisher/store/parts.h": '#include "store/a.h"',
    "publisher/store/b.h": "",
    "publisher/store/b.c": '#include "store/parts.h"',
    "publisher/store/table/c.h": '#include "store/b.h"',
    "publisher/ops/list.h": '#include "store/a.h"\n/* See "ops/list" and bind_int(). */',
    "sql/ops/list.sql": "-- It's named.\nSELECT :n; EXECUTE 'SELECT $1' USING n",
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True, check=False)


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("publisher/base/x.c", '#include "pg/wire.h"', "of a higher layer"),
        ("publisher/misc/x.c", "", "not one of the layers"),
        ("publisher/relay/x.c", '#include "metrics/exposition.h"', "which relay/ may not"),
        ("publisher/store/a.c", '#include "store/b.h"', "circle of modules"),
        ("publisher/store/x.c", '#include "store/table/c.h"', "circle of folders"),
        ("publisher/store/x.c", "#include <libpq-fe.h>", "belongs in pg/"),
        ("publisher/sink/http/x.c", "#include <librdkafka/rdkafka.h>", "belongs in sink/kafka/"),
        ("publisher/admin/x.c", "#include <curl/curl.h>", "belongs in sink/http/"),
        ("publisher/cli/x.c", "#include <microhttpd.h>", "belongs in admin/"),
        ("publisher/cli/x.c", "#include <libconfig.h>", "belongs in config/"),
        ("publisher/ops/x.c", '#include "store/query.h"', "uses store/query.h"),
        ("publisher/ops/x.c", 'bind_int(p, "n", 1);', "uses bind_int"),
        ("publisher/ops/x.c", 'run("ops/list");', "uses ops/list"),
        ("publisher/ops/x.c", 'embedded_text("sql/ops/list.sql");', "uses sql/ops/list.sql"),
        ("sql/ops/x.sql", "-- It's numbered.\nSELECT $1, 'a'", "has $1"),
    ],
)
def test_a_breach_is_reported(tmp_path, name, text, complaint):
    result = check(tmp_path, SOUND | {name: text})
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert complaint in line
