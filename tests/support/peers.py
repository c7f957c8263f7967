"""The programs that only `make test-peers` installs, from Debian, conda-forge and npm."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sharing import made_once
from skips import NO_MICROMAMBA

# Read now, as some tests move HOME.
ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leadsamp-tests"
NODE = "nodejs=24"
ARROW_PACKAGES = "python=3.12", "pyspark", "pyarrow", "pandas", "python-duckdb", "matplotlib-base"


def npm_package(name, version):
    """The folder of that package of npm, which is fetched once. None of its scripts is run."""
    npm = conda_environment(NODE) / "bin"

    def install(folder):
        subprocess.run([npm / "npm", "install", "--silent", "--ignore-scripts", "--no-audit",
                        "--no-fund", "--prefix", folder, f"{name}@{version}"], check=True,
                       env={**ENVIRONMENT, "PATH": f"{npm}:{ENVIRONMENT['PATH']}"}, timeout=900)

    return made_once(CACHE / f"npm-{Path(name).name}-{version}", install) / "node_modules" / name


def conda_environment(*packages):
    """The folder, with bin/ in it, of conda-forge's `packages`, as in "python=3.13"."""
    if not shutil.which("micromamba"):
        pytest.skip(NO_MICROMAMBA)

    def create(folder):
        subprocess.run(["micromamba", "create", "--yes", "-q", "--root-prefix", CACHE / "mamba",
                        "--prefix", folder, "--override-channels", "--channel", "conda-forge",
                        *packages], env=ENVIRONMENT, check=True, timeout=900)

    return made_once(CACHE / re.sub(r"[^\w.+]", "-", "+".join(packages)), create)
