"""`report`: what the journal holds, as a table, JSON, CSV or a page."""
