"""Selects the songs that editors should label or check next."""
