import sys

from entrolab.cli import console

if not sys.flags.safe_path:
    del sys.path[0]  # or pandas would take a run folder named bottleneck for its optional package
sys.exit(console())
