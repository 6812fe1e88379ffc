"""Runs in the environment of roboflow's `trackers`, and prints the seconds that a trial of its Tuner takes."""

import sys
import time

from trackers.tune import Tuner

TRIALS = 2

tuner = Tuner(
    sys.argv[1], sys.argv[2], sys.argv[3], metrics=["CLEAR", "Identity"], objective="IDF1", n_trials=TRIALS, seed=0
)
began = time.perf_counter()
tuner.run()
print((time.perf_counter() - began) / TRIALS)
