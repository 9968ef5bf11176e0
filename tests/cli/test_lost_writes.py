"""A full disk, or a kill in the middle of a write, leaves the old output whole."""

import signal
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")

# Past the size limit, a write fails as on a full disk; or, with the signal's default action, the
# process is killed on the spot and cleans nothing up.
COMMAND = """
import resource, signal, sys
import matplotlib.font_manager
from partita.cli import main
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
main()
"""


@pytest.mark.parametrize(("action", "status"), [("SIG_IGN", 2), ("SIG_DFL", -signal.SIGXFSZ)])
@pytest.mark.parametrize(
    ("option", "name"),
    [("--out", "o.csv"), ("--out", "o.parquet"), ("--model", "o.json"), ("--report", "o.html")],
)
def test_the_old_output_survives(penguins, tmp_path, option, name, action, status):
    (old := tmp_path / name).write_text("old")
    arguments = ["cluster", penguins, "-a", "kmeans", "-k", "2", option, old]
    command = [sys.executable, "-c", COMMAND.format(action=action), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status
    assert old.read_text() == "old"
    if status == 2:
        assert done.stderr.startswith(f"error: cannot write {old}: ")
        assert list(tmp_path.iterdir()) == [old]
