"""`mcmot extract` as a Ray job: `ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/extract.py ...`"""

import sys

from mcmot.cli import main

if __name__ == "__main__":
    main(["extract", *sys.argv[1:]])
