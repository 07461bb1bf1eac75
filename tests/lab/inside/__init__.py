"""The half of the lab that runs in the services' own environment and processes."""
