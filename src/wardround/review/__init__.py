"""Clinicians' work: accounts, blinded campaigns, authoring and flagged keys."""
