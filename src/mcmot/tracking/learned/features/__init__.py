"""The evidence that the trees read about a link, a box or a gap."""
