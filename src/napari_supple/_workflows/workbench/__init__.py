"""The landmark workbench without Qt: its pairs, their fit, and what is shown of it."""
