"""Each benchmark runs ours and a baseline in one run, checks that they did the same work, and prints the ratio."""
