"""Extract the posts, their fields and their links from a page's tree."""
