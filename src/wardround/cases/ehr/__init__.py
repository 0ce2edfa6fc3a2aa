"""Health-record tasks: their file, and making them from templates and any FHIR record."""
