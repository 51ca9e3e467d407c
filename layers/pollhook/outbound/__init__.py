"""Everything that leaves for the internet, through one guarded client."""
