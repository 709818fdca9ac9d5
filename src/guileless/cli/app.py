"""The commands and their flags. Each imports its own work, so that `predict` starts quickly."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from guileless import __version__
from guileless.cli.help import Command
from guileless.cli.reading import reads_data
from guileless.data import ReadOptions
from guileless.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
command = partial(app.command, cls=Command)

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
DataFile = Annotated[
    str, Argument(metavar="DATA", help="A file, a folder, or - for standard input.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
SaveModel = Annotated[
    Path | None, Option("-o", "--output", metavar="MODEL", help="Save the model to this file.")
]
ReportFile = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write the full report as a page with charts.")
]
NoExcerpts = Annotated[bool, Option("--no-excerpts", help="Quote no row's text in the report.")]
NoEscape = Annotated[
    bool,
    Option(
        "--no-escape", help="In CSV, put no apostrophe before a cell that starts like a formula."
    ),
]
Details = Annotated[
    bool, Option("--details", help="Print the full report: the gap, the search and every class.")
]
EditedModel = Annotated[
    Path | None,
    Option("-o", "--output", metavar="MODEL", help="Save it here, and leave the old model alone."),
]
Classes = Annotated[
    str | None,
    Option(
        metavar="A,B,...|FILE",
        help="The classes' names, or a file of names and descriptions. The model learns from "
        "these too, so it needs few labels or none.",
    ),
]
LabelAs = Annotated[str | None, Option(metavar="LABEL", help="Take every row to have this label.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"guileless {__version__}")
        raise typer.Exit


@app.callback()
def _guileless(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Naive Bayes for text that tunes itself exactly and says what score to expect on new data."""


@command()
@reads_data
def train(
    reading: ReadOptions,
    data: Annotated[
        list[str] | None,
        Argument(
            metavar="DATA...",
            help="Labelled files or folders, or - for standard input. With --classes, it may be "
            "left out.",
        ),
    ] = None,
    classes: Classes = None,
    unlabelled: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Texts without labels to learn from too. Repeatable."),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="DATA", help="Test rows, which are scored once, after training.")
    ] = None,
    hold_out: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Set this share of the rows aside to test on, such as 0.2. The model doesn't "
            "learn them.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="A column such as the author. Each group stays on one side of every split, so "
            "the forecast is for new groups.",
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="A column of dates. Each fold trains on the past, so the forecast is for the "
            "next period.",
        ),
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of values, such as a sender or a price. Repeatable."),
    ] = None,
    members: Annotated[
        str | None,
        Option(
            metavar="all|nb",
            help="all stacks linear models on Naive Bayes, and nb keeps it alone. The default is "
            "all, but --grid, --set, --no-blend and --no-calibrate imply nb.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME|FOLDER",
            help="Add a pretrained sentence encoder, from Hugging Face or a folder.",
        ),
    ] = None,
    grid: Annotated[
        str | None,
        Option(
            metavar="default|classic",
            help="The Naive Bayes settings to try. classic is counts or binary, with or without "
            "bigrams, and alpha 1 or 0.1.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=V1,V2",
            help="Values to try for one of TextNB's settings, such as alpha=1,0.1, "
            "ngram_range=1-1,1-2 or penalty_k=1e-9. With --grid, they replace that part of "
            "it. Repeatable.",
        ),
    ] = None,
    scoring: Annotated[
        str,
        Option(
            metavar="S",
            help="The metric to tune for and to forecast: f1_macro, accuracy, balanced_accuracy, "
            "f1_weighted, matthews_corrcoef, "
            "neg_log_loss, f1 or roc_auc.",
        ),
    ] = "f1_macro",
    folds: Annotated[int, Option(metavar="N", help="The number of folds in cross-validation.")] = 5,
    seed: Annotated[int, Option(metavar="N", help="Seeds every random choice.")] = 0,
    no_calibrate: Annotated[
        bool,
        Option(
            "--no-calibrate",
            help="Keep the best Naive Bayes as it is, with no calibration, blend or decision rule.",
        ),
    ] = False,
    no_blend: Annotated[
        bool,
        Option("--no-blend", help="Calibrate the best Naive Bayes, but don't blend in others."),
    ] = False,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class to filter out, such as spam.")
    ] = None,
    max_false_positives: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="The share of the other rows that may be given the --positive label, such as "
            "0.01.",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Withhold unsure answers, so that this share of the rest is right, such as 0.9.",
        ),
    ] = None,
    output: SaveModel = None,
    no_keep_rows: Annotated[
        bool,
        Option(
            "--no-keep-rows",
            help="Don't save the training text beside the model. Edits then can't train it again.",
        ),
    ] = False,
    report: ReportFile = None,
    no_excerpts: NoExcerpts = False,
    out_of_fold: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write each row's probabilities from the fold that held it out, if one did.",
        ),
    ] = None,
    doubts: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows whose labels look wrong.")
    ] = None,
    no_escape: NoEscape = False,
    tune_rows: Annotated[
        int | None,
        Option(
            metavar="N",
            min=10,
            help="Tune on a sample of about this many rows, and then learn from all of them.",
        ),
    ] = None,
    details: Details = False,
    json: Json = False,
) -> None:
    """Train a model on labelled texts, and say what score to expect on new data.

    By default the model is a stack: tuned Naive Bayes and three linear models. Nothing is saved
    unless you give -o.
    """
    from guileless.cli.grid_flags import grid_arguments, wants_all_members, word_files
    from guileless.cli.hints import HintFlags
    from guileless.cli.results import Outputs
    from guileless.cli.train import run_train
    from guileless.tuning.plan import Plan

    if not data and classes is None:
        raise InputError("train takes labelled DATA or, to start without labels, --classes.")
    needing_all = {"--encoder": encoder, "--classes": classes, "--unlabelled": unlabelled or None}
    plan = Plan(
        **grid_arguments(grid, settings or [], seed),
        cv=folds,
        metric=scoring,
        calibrate=not no_calibrate,
        blend=not no_blend,
        positive=positive,
        max_false_positives=max_false_positives,
        seed=seed,
        precision=precision,
        encoder=encoder,
        keep_rows=not no_keep_rows,
        tune_rows=tune_rows or "auto",
        all_members=wants_all_members(
            members,
            bool(grid or settings or no_calibrate or no_blend),
            bool(field),
            [flag for flag, value in needing_all.items() if value is not None],
        ),
    )
    reading = replace(reading, fields=tuple(field or ()))
    outputs = Outputs(
        json,
        report,
        not no_excerpts,
        output,
        out_of_fold,
        not no_escape,
        details,
        bool(grid or settings),
        doubts=doubts,
    )
    hints = HintFlags.of(classes, unlabelled or [])
    outputs.check([*(data or []), test, classes, *hints.unlabelled, *word_files(settings or [])])
    run_train(data or [], test, reading, plan, outputs, hold_out, hints)


@command()
@reads_data
def predict(
    reading: ReadOptions,
    model: ModelFile,
    data: DataFile = "-",
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write to this file: .csv, .tsv, .json, .jsonl, .parquet or .xlsx.",
        ),
    ] = None,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Leave the prediction empty below this confidence.")
    ] = 0,
    min_familiarity: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Leave the prediction empty for a text less familiar than this, and add the "
            "column familiarity. 0.05 also withholds about 5% of ordinary texts.",
        ),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="K", min=1, help="Add the K likeliest classes as suggestions.")
    ] = None,
    pick: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Write only the N rows most worth labelling, marked in a column named picked.",
        ),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability, as a column p_LABEL.")
    ] = False,
    no_escape: NoEscape = False,
    json: Annotated[bool, Option("--json", help="Write JSON Lines.")] = False,
    stream: Annotated[
        bool, Option("--stream", help="Answer each line of text or JSON as it arrives, in JSON.")
    ] = False,
) -> None:
    """Write each row with its prediction, confidence and number of known words.

    The result is CSV on standard output, unless you give --json or -o.
    """
    from guileless.cli.predict import run_predict
    from guileless.predict.answers import Asked

    asked = Asked(min_confidence, min_familiarity, top or 0, probabilities)
    if stream:
        from guileless.cli.stream import run_stream

        if output is not None or pick is not None:
            raise InputError("--stream answers every line on standard output. Drop -o and --pick.")
        return run_stream(model, data, reading, asked)
    run_predict(model, data, reading, output, asked, pick, json, not no_escape)


@command()
@reads_data
def evaluate(
    reading: ReadOptions,
    model: ModelFile,
    data: DataFile,
    against: Annotated[
        Path | None, Option(metavar="OLD_MODEL", help="Compare it with this model, row by row.")
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="With --against, a column such as the author. The interval then allows for a "
            "group's rows not being independent.",
        ),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="End with status 1 if it is clearly worse than the old one.")
    ] = False,
    report: ReportFile = None,
    no_excerpts: NoExcerpts = False,
    details: Details = False,
    json: Json = False,
) -> None:
    """Score a saved model on labelled rows, alone or against an older one."""
    from guileless.cli.evaluate import run_evaluate
    from guileless.cli.results import Outputs

    if against is None and (check or group):
        raise InputError("--check and --group are for a comparison. Add --against OLD_MODEL.")
    outputs = Outputs(json, report, not no_excerpts, details=details)
    if run_evaluate(model, data, reading, outputs, against) and check:
        raise typer.Exit(1)


@command()
@reads_data
def survey(
    reading: ReadOptions,
    model: ModelFile,
    data: DataFile,
    by: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Also give the shares for each value of this column. For dates, add :day, "
            ":week, :month, :quarter or :year.",
        ),
    ] = None,
    report: ReportFile = None,
    json: Json = False,
    check: Annotated[
        bool, Option("--check", help="End with status 1 if the rows have drifted.")
    ] = False,
) -> None:
    """Say what new rows hold: class shares, unfamiliar texts and new words.

    If a random sample of them has labels, --label names that column and corrects the shares.
    """
    from guileless.cli.results import Outputs
    from guileless.cli.survey import run_survey

    if run_survey(model, data, reading, by, Outputs(json, report), check) and check:
        raise typer.Exit(1)


@command()
def explain(
    model: ModelFile,
    text: Annotated[
        str | None,
        Argument(
            metavar="TEXT",
            help="A text, a JSON object of the model's columns, or - for standard input.",
        ),
    ] = None,
    table: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each word's share of each class's text to this file."),
    ] = None,
    no_escape: NoEscape = False,
    json: Json = False,
) -> None:
    """Show each word's push on a text or, with no text, each class's telling words."""
    from guileless.cli.explain import run_explain

    run_explain(model, text, table, json, not no_escape)


@command()
@reads_data
def learn(
    reading: ReadOptions,
    model: ModelFile,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="A file, a folder, or - for standard input.")
    ] = None,
    label_as: LabelAs = None,
    skip_seen: Annotated[
        bool, Option("--skip-seen", help="Leave out rows that the model has learned already.")
    ] = False,
    relabel: Annotated[
        bool,
        Option(
            "--relabel",
            help="Move rows that the model has learned to the label that they have here. Other "
            "rows are learned as usual.",
        ),
    ] = False,
    rename: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW",
            help="Rename a class, or join it to another. Later rows labelled OLD are read as NEW, "
            "until you give OLD=OLD. Repeatable.",
        ),
    ] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train again on the model's rows, however few are new.")
    ] = False,
    output: EditedModel = None,
) -> None:
    """Add rows to a model, correct their labels, or rename its classes.

    The model is changed in place, unless you give -o. A few rows are a quick update. When more has
    changed, a model that has its rows file trains again.
    """
    from guileless.cli.edit import run_learn

    run_learn(
        model,
        data,
        reading,
        output,
        skip_seen=skip_seen,
        relabel=relabel,
        renames=rename or [],
        retrain=retrain,
    )


@command()
@reads_data
def forget(
    reading: ReadOptions,
    model: ModelFile,
    data: DataFile,
    label_as: LabelAs = None,
    output: EditedModel = None,
) -> None:
    """Take learned rows out of a model.

    Each row must have the label under which it was learned. The model is changed in place, unless
    you give -o.
    """
    from guileless.cli.edit import run_forget

    run_forget(model, data, reading, output)


@command()
def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Two or more models.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="Where to save the result.")
    ],
) -> None:
    """Make one model of all the rows of several, with the first one's options."""
    from guileless.cli.edit import run_merge

    run_merge(models, output)


@command()
def freeze(
    model: ModelFile,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Where to write the frozen model.")
    ],
    max_mb: Annotated[
        float | None,
        Option(
            metavar="N", help="Drop and round weights, so that the file fits in N million bytes."
        ),
    ] = None,
) -> None:
    """Write a copy of a model that can only predict and explain, and opens at once."""
    from guileless.cli.freeze import run_freeze

    run_freeze(model, output, max_mb)


@command("filter")
def filter_mail(model: ModelFile) -> None:
    """Pass one mail message through, with its prediction added as headers.

    It reads standard input and writes standard output. On any failure it ends with status 75, so
    that the mail server tries again later.
    """
    from guileless.cli.filter import run_filter

    raise typer.Exit(run_filter([str(model)]))


@command()
def serve(
    model: ModelFile,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="The port to listen on. 0 takes any free one."),
    ] = 8000,
) -> None:
    """Answer requests for predictions over HTTP.

    If GUILELESS_TOKEN is set, requests need it as a bearer token. When the model's file is
    replaced, the server switches to the new one.
    """
    from guileless.cli.serve import run_serve

    run_serve(model, host, port)


@command()
@reads_data
def label(
    reading: ReadOptions,
    data: Annotated[str, Argument(metavar="DATA", help="The texts to label. It is never changed.")],
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="MODEL",
            help="The model to make. Your labels are kept beside it, in MODEL.labels.sqlite.",
        ),
    ],
    classes: Classes = None,
    several: Annotated[bool, Option("--several", help="Allow several labels a row.")] = False,
    encoder: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="Add a pretrained sentence encoder.")
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="The page's port. By default, any free one."),
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the page's link, but don't open it.")
    ] = False,
    export: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the table with a label or a prediction on every row."),
    ] = None,
    no_escape: NoEscape = False,
) -> None:
    """Label texts in your browser, while a model learns and is measured.

    Each label is saved at once. Stop with Ctrl-C, and run the same command to resume.
    """
    from guileless.cli.label import run_label
    from guileless.cli.label_start import LabelFlags

    flags = LabelFlags(classes, several, encoder, port, no_browser, export, not no_escape)
    run_label(data, output, reading, flags)


@command()
def demo(
    output: SaveModel = None,
    report: ReportFile = None,
    details: Details = False,
    json: Json = False,
) -> None:
    """Guess the party from a paragraph of a State of the Union address."""
    from guileless.cli.demo import run_demo
    from guileless.cli.results import Outputs

    run_demo(Outputs(json, report, model=output, details=details))
