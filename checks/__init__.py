"""Checks that take too long for `make test`, or need an AWS account."""
