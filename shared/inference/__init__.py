"""The inference path from song to result: decoder pool, batcher, model and decision rule."""
