"""Takes in the webhooks that an API does have."""
