"""From an image's pixels to its particles. It needs no model, so that libraries and samples go the same way."""
