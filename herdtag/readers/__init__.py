"""Users' files to clean values: paddock boundaries and tables."""
