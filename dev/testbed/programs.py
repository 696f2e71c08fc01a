"""Running programs to their end: the scripts of dev/, kubectl and the rtq binary."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Where dev/install.sh installs.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rtq"


def setting(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise RuntimeError(f"{name} is not set; docs/internals/development.md says how to run this")


def rtq_binary() -> Path:
    return Path(setting("RTQ_BIN")).resolve()


def run(
    *command: str | Path | int, stdin: str = "", env: Mapping[str, str] = {}, timeout: float = 600
) -> str:
    """Returns the standard output, and raises with the standard error if the command fails."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        input=stdin,
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    if result.returncode:
        raise RuntimeError(f"{shlex.join(words)} exited {result.returncode}: {result.stderr}")
    return result.stdout


def script(name: str, *arguments: str | Path | int, env: Mapping[str, str] = {}) -> str:
    return run(ROOT / "dev" / f"{name}.sh", *arguments, env=env).strip()
