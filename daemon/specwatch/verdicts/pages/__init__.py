"""Drawing a verdict as HTML and SVG."""
