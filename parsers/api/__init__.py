"""Parse the replies of the services' APIs, for spiders and importers alike."""
