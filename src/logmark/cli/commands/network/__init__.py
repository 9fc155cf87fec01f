"""`logmark network`: learn, query and draw Bayesian networks."""

from cyclopts import App

from logmark.cli.commands.network.ask_network import query, sample
from logmark.cli.commands.network.learn_network import learn
from logmark.cli.commands.network.show_graph import draw, independence

app = App(
    name="network",
    help="Learn, query and draw Bayesian networks.\n\n"
    "Example: `logmark network learn patients.csv --model patients.logmark`",
)
for command in learn, query, sample, independence, draw:
    app.command(command)
