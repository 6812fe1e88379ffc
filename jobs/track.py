"""`mcmot track` as a Ray job: `ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/track.py ...`"""

import sys

from mcmot.cli import main

if __name__ == "__main__":
    main(["track", *sys.argv[1:]])
