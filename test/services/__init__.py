"""The services of test/stack. A module that has a SERVICES list is a family of them."""
