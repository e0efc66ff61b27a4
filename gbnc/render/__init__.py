"""Reports, drawn from each answer's view."""
