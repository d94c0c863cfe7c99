"""Secrets as platforms hand them out."""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from pathlib import Path

from .names import unique


class Volume:
    """A directory like a mounted Kubernetes secret: its files are links through one that is swapped."""

    def __init__(self, parent: Path, files: Mapping[str, str]) -> None:
        self.path = parent / unique("volume")
        self.path.mkdir()
        self.replace(files)
        for name in files:
            (self.path / name).symlink_to(f"..data/{name}")

    def replace(self, files: Mapping[str, str]) -> None:
        version = self.path / unique("..version")
        version.mkdir()
        for name, text in files.items():
            (version / name).write_text(text)
        (self.path / "..new").symlink_to(version.name)
        (self.path / "..new").rename(self.path / "..data")


def unsigned_token(seconds: float, subject: str = "relay") -> str:
    """A JSON Web Token of the kind that Kafka's validator for tests takes."""
    parts = [{"alg": "none"}, {"sub": subject, "exp": round(time.time() + seconds, 3)}]
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)
