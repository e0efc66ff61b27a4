"""Models and the analyses that answer questions about them."""
