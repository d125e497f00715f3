"""The fitted map from reference to moving coordinates."""
