"""Tables and figures from run folders: ``python scripts/postprocess.py RUN... --out DIR``."""

import sys

from entrolab.cli import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))
