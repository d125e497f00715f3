"""The "Register with landmarks" dock and its views."""
