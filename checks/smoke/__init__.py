"""What the engine assumes of AWS, tried on a deployed stack."""
