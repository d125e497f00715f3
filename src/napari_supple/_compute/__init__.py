"""Arrays in, arrays out. Nothing here prints, reads files or knows napari."""
