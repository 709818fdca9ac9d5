"""A command's --help. Typer's own shows Python's types, and differs from version to version."""

import inspect
from itertools import groupby
from typing import Any

from typer.core import TyperCommand

_WIDEST_FLAG = 26  # A longer one has its meaning on the next line.


def is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def usage(command: Any) -> list[str]:
    """What follows the command's name."""

    def piece(each: Any) -> str:
        if not is_argument(each):
            return f"{each.opts[0]} {each.metavar}"
        return str(each.metavar) if each.required else f"[{each.metavar}]"

    needed = [piece(each) for each in command.params if each.required or is_argument(each)]
    return needed + ["[OPTIONS]"] * (len(needed) < len(command.params))


def spelled(parameter: Any) -> str:
    flags = "" if is_argument(parameter) else ", ".join(parameter.opts)
    return f"{flags} {parameter.metavar or ''}".strip()


def has_default(parameter: Any) -> bool:
    return parameter.default is not None and parameter.default is not False


class Command(TyperCommand):
    """Its help is spelled as the manual's reference is."""

    def get_short_help_str(self, limit: int = 45) -> str:
        return (self.help or "").splitlines()[0]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage(self)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        def title(each: Any) -> str:
            return each.rich_help_panel or ("Arguments" if is_argument(each) else "Options")

        def row(each: Any) -> tuple[str, str]:
            return spelled(each), each.help + f" The default is {each.default}." * has_default(each)

        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(inspect.cleandoc(self.help or ""))
        for name, parameters in groupby(sorted(self.params, key=title), title):
            with formatter.section(name):
                formatter.write_dl(list(map(row, parameters)), col_max=_WIDEST_FLAG)
