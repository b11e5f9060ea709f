"""What every layer uses: conditions, limits and prose."""
