"""What the table costs the application: commits of one event each, with no relay running."""

import math
import re
import subprocess

from .events import Table
from .rig import Rig, Sample

WRITERS = 32


def commit_rate(rig: Rig, table: Table) -> Sample:
    script = rig.directory / "commit.sql"
    script.write_text(f"\\set number random(0, 999999999)\n{table.insert('SELECT :number::int')};\n")
    seconds = math.ceil(rig.sizes.seconds / 5)
    options = ["--no-vacuum", "--protocol=prepared", f"--client={WRITERS}", "--jobs=2", f"--time={seconds}"]
    with rig.empty(table) as db:
        command = [str(rig.postgres.tool("pgbench")), *options, f"--file={script}", db.url]
        report = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout
    return {"rate": float(re.findall(r"tps = ([\d.]+)", report)[0])}
