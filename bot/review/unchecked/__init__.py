"""What may affect access and is not judged, so that a review can name it."""
