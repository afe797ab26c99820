"""Joining learners that were trained apart, by arithmetic on their saved arrays."""
