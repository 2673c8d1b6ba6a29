"""What the tests and the example scripts share. docs/reference/testing.md lists the modules."""
