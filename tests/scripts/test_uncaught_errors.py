"""What a script prints when it ends in an error."""

import subprocess
import sys

import pytest

BANNER = "If you think this is a bug in Brian 2"
OURS_FIRST = "from brian_dendmem import *\nfrom brian2 import *\n"
BRIAN_FIRST = "from brian2 import *\nfrom brian_dendmem import BistableRing, SimulationError\n"
WRAPPED = "ring = BistableRing()\nring.T_down = 20\nrun(1 * ms)"
CAUGHT = "try:\n    BistableRing(n=0)\nexcept ValueError:\n    pass\n"


@pytest.mark.parametrize(
    ("script", "last_line", "banner"),
    [
        (OURS_FIRST + WRAPPED, "InputError: T_down: T_down (20) is above T_up (9).", False),
        (BRIAN_FIRST + "raise SimulationError('it diverged')", "Error: it diverged", False),
        (BRIAN_FIRST + CAUGHT + "1 / 0", "ZeroDivisionError", True),
    ],
    ids=["wrapped", "plain", "not ours"],
)
def test_only_other_errors_ask_for_a_bug_report(tmp_path, script, last_line, banner):
    (tmp_path / "mine.py").write_text(script)
    done = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and (BANNER in done.stderr) == banner
    assert last_line in done.stderr.strip().splitlines()[-1]
    assert f'mine.py", line {len(script.splitlines())}' in done.stderr
