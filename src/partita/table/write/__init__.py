"""Files that partita writes."""
