"""What is measured: protocols, their lock file, policy specs, and the catalogue of boards."""
