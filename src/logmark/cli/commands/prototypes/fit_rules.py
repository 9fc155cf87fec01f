"""`logmark prototypes rules`: rules from a labelled table or a model file."""

from pathlib import Path

from logmark._core.errors import InputError
from logmark.cli.commands.prototypes.examples import LearningOptions
from logmark.cli.options import Jobs, TableOptions
from logmark.cli.output import deliver, say
from logmark.cli.result_files import check_outputs, say_stored, store


def rules(
    table: Path | None = None,
    /,
    *,
    target: str | None = None,
    model: Path | None = None,
    max_rules: int = 30,
    max_conditions: int = 4,
    learning: LearningOptions | None = None,
    jobs: Jobs = -1,
    out: Path | None = None,
    reading: TableOptions | None = None,
) -> None:
    """Learn short IF-THEN rules from a labelled table, or show those of a model file.

    Example: `logmark prototypes rules wine.csv --target grape --max-rules 5`

    Parameters
    ----------
    table
        A file with a row for each example.
    target
        The column of classes. Rows without one are skipped.
    model
        With a table, the model file to write; without one, the model file to show.
    max_rules
        The most rules before the default.
    max_conditions
        The most conditions in a rule.
    out
        Write the rules to this .csv, .json or .jsonl file.
    """
    from logmark._core.persistence.archive import load_as
    from logmark.prototypes import RuleClassifier

    if table and target:
        check_outputs([table], out, other=model)
        classifier = RuleClassifier(max_rules, max_conditions=max_conditions, n_jobs=jobs)
        summary = (learning or LearningOptions()).learn(classifier, table, target, reading)
        store(classifier, model, classifier.rule_table(), out)
        say(summary)
        say_stored(model, out)
    elif model and not table:
        check_outputs([model], out)
        classifier = load_as(model, RuleClassifier, "a model from `logmark prototypes rules`")
        say(classifier.summary())
        if out:
            deliver(classifier.rule_table(), out)
    else:
        raise InputError("Give a table and --target to learn rules, or only --model to show saved ones.")
