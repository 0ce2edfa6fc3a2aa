"""The team's web app."""
