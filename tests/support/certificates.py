"""A throwaway certificate authority."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path


class Authority:
    def __init__(self, directory: Path, name: str) -> None:
        self._stem = directory / name
        self._own = self._create(name, [])
        self.certificate = self._own.certificate

    def issue(self, name: str, address: str = "127.0.0.1", password: str | None = None) -> Identity:
        """The key is encrypted if there is a password."""
        options = ["-CA", str(self._own.certificate), "-CAkey", str(self._own.key)]
        options += ["-addext", f"subjectAltName=IP:{address}", "-addext", "basicConstraints=CA:FALSE"]
        return self._create(name, options, password)

    def _create(self, name: str, options: list[str], password: str | None = None) -> Identity:
        made = Identity(Path(f"{self._stem}-{name}.crt"), Path(f"{self._stem}-{name}.key"))
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += [
            "-subj",
            f"/CN={name}",
            "-days",
            "2",
            "-out",
            str(made.certificate),
            "-keyout",
            str(made.key),
        ]
        command += ["-passout", f"pass:{password}"] if password else ["-noenc"]
        subprocess.run(command + options, check=True, capture_output=True)
        made.key.chmod(0o600)
        return made
