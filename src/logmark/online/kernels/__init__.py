"""The compiled update and the tables that it works on."""
