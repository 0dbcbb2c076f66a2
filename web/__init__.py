"""The pages and the HTTP API of `genretag serve`."""
