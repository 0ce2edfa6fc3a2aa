"""Checks of a note against its source that need no model. They read English."""
