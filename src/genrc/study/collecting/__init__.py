"""Running a study and looking after its answers."""
