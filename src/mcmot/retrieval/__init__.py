"""Vehicle search for `find`: an index of the tracks, and ranking by appearance."""
