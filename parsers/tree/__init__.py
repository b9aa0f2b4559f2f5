"""Build a page's indexed tree, and find things in it."""
