"""Keep a clustering in use: carry its names over to a refit, and check it on new rows."""
