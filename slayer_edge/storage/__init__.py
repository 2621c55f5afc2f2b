"""Everything that is saved: the state file, its copies and lock, and the journal."""
