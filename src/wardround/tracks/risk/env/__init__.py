"""What is known of an encounter. It can name no outcome."""
