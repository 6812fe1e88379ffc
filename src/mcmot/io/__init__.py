"""Files: where they are, how they are named by content, and how outputs are kept from replacing a user's own."""
