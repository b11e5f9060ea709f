"""What programs need, set against what their accounts are granted."""
