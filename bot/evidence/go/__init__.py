"""What Go programs ask of the API server, read from their syntax alone."""
