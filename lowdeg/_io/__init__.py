"""File readers, atomic writes and the constructor parser."""
