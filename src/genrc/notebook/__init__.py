"""Values as pictures and tables, for notebooks."""
