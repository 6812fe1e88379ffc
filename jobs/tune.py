"""`mcmot tune` as a Ray job: `ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/tune.py ...`"""

import sys

from mcmot.cli import main

if __name__ == "__main__":
    main(["tune", *sys.argv[1:]])
