"""Routes, a crawl or a HAR -> a request file."""
