"""Looking after a site: finding what is wrong with it, backups, and changing its key."""
