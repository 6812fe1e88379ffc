"""`mcmot train` as a Ray job: `ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/train.py ...`"""

import sys

from mcmot.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
