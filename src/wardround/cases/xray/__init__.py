"""Questions on chest films: reading a sheet of them, and making one."""
