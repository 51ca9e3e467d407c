"""The arithmetic of a subscription: requests, delays and the AWS bill."""
