"""Set up a checkout with nothing but Python, then run the demo or the tests.

python3 dev.py demo [ARGUMENTS]    wardround demo
python3 dev.py test [ARGUMENTS]    pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"
# Task: what to install, and the module to run.
TASKS = {"demo": (".", ["wardround", "demo"]), "test": (".[dev]", ["pytest", "-n", "auto"])}


def install(task: str) -> None:
    """Install the locked versions, unless this exact set is there already."""
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    trains = task == "test" and os.environ.get("WARDROUND_TEST_ALL") == "1"
    stamp = VENV / f"installed-{task}{'-train' * trains}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing wardround into .venv ...", file=sys.stderr)
    try:
        if not any(VENV.glob("installed-*")):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        # Compiling every dependency ahead of use would take longer than the demo itself.
        pip.append("--no-compile")
        target = ".[dev,train]" if trains else TASKS[task][0]
        subprocess.run([*pip, "-c", LOCK.name, "-e", target], cwd=ROOT, check=True)
    except subprocess.CalledProcessError:
        sys.exit("Set-up failed: see the message above, then run this command again.")
    stamp.write_text(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - runs before anything else checks the version
        sys.exit("wardround needs Python 3.11 or later. Run this file with a newer Python.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task = sys.argv[1]
    install(task)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # What is used is compiled on first use.
    return subprocess.call([str(PYTHON), "-m", *TASKS[task][1], *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
