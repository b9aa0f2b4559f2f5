"""Parse pages, API replies and exports into threads, with no network and no storage."""
