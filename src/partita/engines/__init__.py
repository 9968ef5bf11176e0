"""The methods that several algorithms share, without their parameters or saved state."""
