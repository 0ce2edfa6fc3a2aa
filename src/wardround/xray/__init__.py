"""What the `xray` commands do."""
