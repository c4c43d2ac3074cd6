"""Each stage's options and errors, through `flatmill apply`."""
