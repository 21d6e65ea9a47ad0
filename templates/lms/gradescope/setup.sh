#!/usr/bin/env bash
# Gradescope runs this once, when it builds the autograder. Its own Python is left as it is.
set -euo pipefail
cd /autograder/source

if ! python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv
fi
python3 -c 'import sys; sys.exit(sys.version_info < (3, 10) and "annexam needs Python 3.10: choose Ubuntu 22.04.")'
python3 -m venv /opt/annexam
/opt/annexam/bin/pip install --no-cache-dir --only-binary :all: --no-deps --requirement requirements.txt

# Every submission starts in a fresh container, which would otherwise compile all this again.
/opt/annexam/bin/python -m compileall -q annexam
# A broken install fails now, in front of the instructor.
/opt/annexam/bin/python -c 'import annexam.cli, annexam.workflows.autograde.gradescope'
