"""The local stack under load and crashes."""
