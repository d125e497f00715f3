"""Finding landmarks in the images themselves."""
