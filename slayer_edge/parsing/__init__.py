"""From bytes to lines to samples."""
