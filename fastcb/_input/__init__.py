"""Users' data, in any container, as the views that native code reads."""
