"""One HTML page about one or more bundles."""
