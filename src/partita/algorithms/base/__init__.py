"""What the built-in estimators share."""
