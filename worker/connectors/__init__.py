"""Connected sources: syncing them into the catalog, and write-back to external tables."""
