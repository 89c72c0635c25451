"""Starting a study and making its stimuli."""
