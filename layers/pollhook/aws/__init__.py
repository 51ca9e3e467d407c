"""A module for each table and service."""
