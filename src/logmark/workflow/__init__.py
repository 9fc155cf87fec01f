"""`find` on one machine or many, and its output folder."""
