"""Read comments from the JSON that a widget fetched, and work out how to ask for them directly."""
