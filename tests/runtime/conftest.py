import json
import subprocess
import sys

import pytest


@pytest.fixture
def wandb_records():
    """Reads a folder's offline W&B run back, and gives its records of each kind."""

    def read(folder):
        files = sorted(folder.glob("wandb/offline-run-*/*.wandb"))
        assert len({file.name for file in files}) == 1  # one run id
        reader = [sys.executable, "-m", "wandb", "leet", "inspect", "--json"]
        outputs = [subprocess.check_output([*reader, file], text=True) for file in files]
        records = [json.loads(line) for output in outputs for line in output.splitlines()]
        return lambda kind: [record[kind] for record in records if record["type"] == kind]

    return read
