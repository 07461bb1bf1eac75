"""The reference's generator, and the tests that keep the manual true."""
