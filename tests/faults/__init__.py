"""Workers under faults, on three brokers, compared with `flatmill apply` on the same input."""
