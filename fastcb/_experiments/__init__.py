"""Playing learners on problems, and comparing them."""
