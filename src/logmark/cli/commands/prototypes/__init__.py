"""`logmark prototypes`: classify the rows of a table by a few prototypes or rules."""

from cyclopts import App

from logmark.cli.commands.prototypes.classify import predict
from logmark.cli.commands.prototypes.fit_prototypes import fit
from logmark.cli.commands.prototypes.fit_rules import rules

app = App(
    name="prototypes",
    help="Classify the rows of a table by a few prototypes or rules.\n\n"
    "Example: `logmark prototypes rules wine.csv --target grape`",
)
for command in fit, predict, rules:
    app.command(command)
