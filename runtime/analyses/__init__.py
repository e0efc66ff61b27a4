"""One module for each family of directives."""
