"""What `parakeet.load` returns, and the commands' work on files."""
