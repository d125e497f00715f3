"""Jobs from files to files. `settings` describes one, and `running.run` does it."""
