"""Find posts and their fields from a page's structure alone."""
