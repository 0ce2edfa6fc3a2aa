"""What `wardround ehr` does: serving a record, copying one, and making tasks from one."""
