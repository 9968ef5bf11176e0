"""The commands. Each imports what it needs as it runs, which keeps --help quick."""

import shlex
import sys
from typing import Any

import click

from partita import __version__, registry
from partita.cli import options
from partita.cli.streams import rendered, show, show_json, watching

_DIALECTS = ["standard", "sqlite", "duckdb", "postgres", "mysql", "spark", "bigquery", "sqlserver"]


def _print_version(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        from partita.kernels import kernel_name

        click.echo(f"partita {__version__} (kernel: {kernel_name()})")
        context.exit()


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the vector kernel in use.",
)
@options.plugin
def partita() -> None:
    """Fast clustering that says what each cluster is.

    Start with: partita cluster table.csv
    """


def _check_paths(inputs: list[str | None], out: str | None, *outputs: str | None) -> None:
    """Find out before any long work whether the outputs can be written."""
    from partita.table.write.paths import check_outputs, output_format

    check_outputs([out, *outputs], [*inputs, *click.get_current_context().meta["plugins"]])
    if out is not None:
        output_format(out)


def _finish(result: Any, as_json: bool, report: str | None) -> None:
    """Work out what is to be shown, write the report, and print."""
    terminal = sys.stdout.isatty()
    with watching():
        shown: Any = result.to_json(rows=False) if as_json else rendered(result, terminal)
        if report is not None:
            from partita.report import write_html

            command = shlex.join(["partita", *click.get_current_context().obj])
            write_html(result, report, command=command)
    if as_json:
        show_json(shown, result.per_row)
    else:
        print(shown, flush=True)


@partita.command()
@options.file
@click.option(
    "-a",
    "--algorithm",
    default=registry.DEFAULT_ALGORITHM,
    show_default=True,
    metavar="NAME",
    help="One of those that 'partita plugins' lists.",
)
@options.k
@options.settings
@options.columns
@options.profile
@options.names
@options.min_size
@options.seed
@click.option("--trace", is_flag=True, help="Print the algorithm's steps, for small inputs.")
@options.as_json
@options.out
@options.confidence
@click.option("--model", metavar="FILE", help="Save the model, for 'partita predict'.")
@options.report
@options.plugin
@options.reading
def cluster(
    file: str,
    algorithm: str,
    k: int | str,
    settings: dict[str, Any],
    names: list[str] | None,
    min_size: float | None,
    confidence: bool,
    seed: int,
    trace: bool,
    as_json: bool,
    out: str | None,
    model: str | None,
    report: str | None,
    **reading: Any,
) -> None:
    """Group the rows of a table and say what each group is.

    FILE is CSV, TSV, ARFF, xlsx, Parquet, JSON Lines or .npy, or - for standard input.
    """
    from partita.engines.recipe import Recipe
    from partita.pipeline.fitting import Job
    from partita.pipeline.input import Input
    from partita.table.write.output import check_capacity

    if confidence and out is None and not as_json:
        raise click.UsageError("--confidence adds a column to the file that --out names")
    _check_paths([file, reading["schema"]], out, model, report)
    options.warn_of_failed_plugins(algorithm)
    job = Job(Recipe.of((algorithm, settings)), k, seed, min_size, names)
    with watching(trace, as_json):
        data = Input(file, **reading)
        if out is not None:
            check_capacity(out, data.n_rows, len(data.table.columns))
        result = job.run(data)
        if out is not None:
            result.write(out, confidence=confidence)
        if model is not None:
            result.save(model)
    _finish(result, as_json, report)


@partita.command()
@click.argument("model")
@options.file
@options.out
@options.confidence
@options.as_json
@options.plugin
@options.reading
def predict(
    model: str, file: str, out: str | None, confidence: bool, as_json: bool, **reading: Any
) -> None:
    """Label the rows of a table with a saved model, and show each cluster's share then and now.

    Columns are matched by name. Warnings count the rows that differ from what the fit saw.
    """
    from partita.pipeline import load

    if confidence and out is None and not as_json:
        raise click.UsageError("say where the confidence goes: --out FILE or --json")
    _check_paths([model, file], out)
    options.warn_of_failed_plugins()
    with watching():
        fitted = load(model, n_threads=reading["n_threads"])
        found = fitted.label(file, confidence, **reading)
        if out is not None:
            found.write(out)
    if as_json:
        show_json(found.to_json(), found.per_row)
    else:
        where = f" in {out}" if out else ""
        show(f"Labelled {len(found.labels):,} row{'s' * (len(found.labels) != 1)}{where}")
        print()
        show(found)


@partita.command()
@click.argument("model")
@click.option(
    "--dialect",
    type=click.Choice(_DIALECTS),
    default="standard",
    show_default=True,
    help="The database that will run it.",
)
@options.plugin
def sql(model: str, dialect: str) -> None:
    """Print a saved model as one CASE expression, which labels rows as predict does."""
    from partita.pipeline import load

    options.warn_of_failed_plugins()
    print(load(model).sql(dialect), flush=True)


@partita.command()
@options.file
@click.option("--labels", required=True, metavar="COL", help="The column to explain.")
@options.columns
@options.profile
@options.as_json
@options.report
@options.plugin
@options.reading
def explain(file: str, labels: str, as_json: bool, report: str | None, **reading: Any) -> None:
    """Describe the groups of any labelling by rules.

    Precision is the share of the rows that satisfy a rule which are in its group. Coverage is
    the share of the group that satisfies the rule.
    """
    from partita import pipeline

    _check_paths([file, reading["schema"]], None, report)
    options.warn_of_failed_plugins()
    with watching():
        result = pipeline.explain(file, labels, **reading)
    _finish(result, as_json, report)


@partita.command()
@options.file
@click.option(
    "-a",
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="NAME",
    help="Run only this one. Repeatable.  [default: all]",
)
@options.k
@options.settings
@options.columns
@options.seed
@options.as_json
@options.plugin
@options.reading
def compare(file: str, as_json: bool, settings: dict[str, Any], **arguments: Any) -> None:
    """Run the algorithms side by side, and score them alike."""
    from partita import pipeline

    options.warn_of_failed_plugins()
    with watching():
        comparison = pipeline.compare(file, **arguments | settings)
    if as_json:
        show_json(comparison.to_json())
    else:
        show(comparison)


@partita.command()
@options.file
@options.k
@options.ignore
@options.truth
@options.seed
@options.as_json
@options.out
@options.confidence
@options.reading
def combine(file: str, as_json: bool, out: str | None, confidence: bool, **arguments: Any) -> None:
    """Merge several labellings into one.

    Each column of FILE is a labelling, with any names for its labels. A missing cell or -1 is
    no vote.
    """
    from partita.pipeline import combine_columns

    _check_paths([file], out)
    with watching():
        result = combine_columns(file, **arguments)
        if out is not None:
            result.write(out, confidence=confidence)
    _finish(result, as_json, None)


@partita.command()
@options.file
@options.chosen
@options.ignore
@options.schema
@click.option("--write-schema", metavar="FILE", help="Write what was understood, to edit.")
@options.as_json
@options.reading
def inspect(file: str, write_schema: str | None, as_json: bool, **reading: Any) -> None:
    """Show how each column of a table was understood."""
    from partita.cli.streams import complain
    from partita.pipeline.input import Input
    from partita.table import atomic_write, schema_text

    _check_paths([file, reading["schema"]], None, write_schema)
    with watching():
        data = Input(file, **reading)
    if write_schema is not None:
        with atomic_write(write_schema) as output:
            output.write(schema_text(data.table).encode())
    if as_json:
        for note in data.table.notes:
            complain("note", note)
        show_json(data.to_json())
    else:
        show(data)


@partita.command()
@click.argument("name", required=False)
@options.as_json
@options.plugin
def plugins(name: str | None, as_json: bool) -> None:
    """List the algorithms and criteria, and any plugin that failed.

    With the NAME of an algorithm, explain each of its parameters.
    """
    from partita.pipeline.catalogue import catalogue

    found = catalogue(name)
    if as_json:
        show_json(found.to_json())
    else:
        show(found)
