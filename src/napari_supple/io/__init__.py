"""Reading and writing points, transforms and images."""
