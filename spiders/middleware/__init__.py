"""Every request passes through this downloader middleware, redirects included."""
