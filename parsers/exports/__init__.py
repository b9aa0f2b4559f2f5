"""Parse the files that platforms and other tools export."""
