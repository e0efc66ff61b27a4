"""Changed networks, and their divergence from the declared one."""
