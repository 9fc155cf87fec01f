"""The version of logmark; the build reads it from here."""

VERSION = "0.2.0"
