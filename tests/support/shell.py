"""Runs command lines as a user would type them."""

import os
import subprocess
from pathlib import Path


def shell(script: str, cwd: Path, env: dict[str, str] | None = None) -> str:
    """Gives the script's stdout, and fails if any of its commands does."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OUTBOX_", "PG"))}
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=cwd,
        env=inherited | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout
