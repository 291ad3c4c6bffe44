"""Runs a script with the code of an earlier release, to get the pickles that it wrote."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

FORMAT_1, FORMAT_2 = "70b84d0", "8fa3143"


def run_in_release(commit, script, folder):
    """The folder, with whatever the script writes when it imports the package of that commit."""
    command = ["git", "archive", commit, "skclusterval"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    copy = folder / script.name  # beside the old package, which it then imports
    copy.write_bytes(script.read_bytes())
    subprocess.run([sys.executable, copy], cwd=folder, check=True)
    return folder
