"""The query language of select_rows: parsed, typed, and compiled to Python source."""
