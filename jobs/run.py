"""`mcmot run` as a Ray job: `ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/run.py ...`"""

import sys

from mcmot.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
