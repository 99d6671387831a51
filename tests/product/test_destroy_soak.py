import subprocess
import sys

from harness.sandbox import ROOT


def test_two_rounds_of_the_soak_leave_nothing(start_sandbox):
    # Where there are no Kubernetes binaries, this skips the test.
    start_sandbox(kubernetes=True)
    command = [sys.executable, ROOT / "scripts/soak.py", "--rounds", "2"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 rounds passed" in done.stdout
