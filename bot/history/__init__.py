"""The commit that first added a permission."""
