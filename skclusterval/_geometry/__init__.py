"""Blocked passes over rows and over pairs: the only code that knows how X is stored."""
