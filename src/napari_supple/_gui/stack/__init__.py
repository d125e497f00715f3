"""The "Embed and denoise stack" dock."""
