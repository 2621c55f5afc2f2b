"""`slayer-edge alarms`"""

from pathlib import Path

import click

from slayer_edge.cli._options import SENSITIVITY, SPAN
from slayer_edge.cli._repair import send, state_argument
from slayer_edge.messages import printable


class _OptionsAfterFile(click.Group):
    """Lets `alarms FILE --json` stand for `alarms --json FILE`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_command = any(word in self.commands for word in args[1:])
        ctx.allow_interspersed_args = not has_command
        return super().parse_args(ctx, args)


@click.group(cls=_OptionsAfterFile, invoke_without_command=True)
@state_argument
@click.option("--json", "as_json", is_flag=True, help="List the rules and alarms as JSON.")
@click.option(
    "--sensitivity",
    type=SENSITIVITY,
    help="How readily unknown, wear and silent are raised. Saved in the model.",
)
@click.pass_context
def command(ctx: click.Context, file: Path, as_json: bool, sensitivity: str | None) -> None:
    """List or change the alarm rules of a model, and acknowledge its alarms.

    An alarm is listed while it stands, and until it is acknowledged. A running listener takes a
    change at once.
    """
    ctx.obj = file
    if sensitivity:
        _send(file, "sensitivity", to=sensitivity)
    elif ctx.invoked_subcommand is None:
        from slayer_edge.workbench.status import show_alarms

        show_alarms(file, as_json=as_json)


@command.command()
@click.argument("state")
@click.option("--longer-than", type=SPAN, help="Only when a run of STATE lasts longer than this.")
@click.option("--absent-for", type=SPAN, help="When STATE has not come for this long.")
@click.pass_obj
def add(file: Path, state: str, longer_than: float | None, absent_for: float | None) -> None:
    """Raise an alarm on STATE. unknown, wear or silent brings back a rule that was removed."""
    if 0 in (longer_than, absent_for):
        raise click.UsageError("Give a span of more than nothing, such as 90s or 2h.")
    spans = {"too_long": longer_than, "absent": absent_for}
    for reason in [reason for reason in spans if spans[reason]] or ["state"]:
        _send(file, "add", reason=reason, state=state, seconds=spans.get(reason))


@command.command()
@click.argument("rule", metavar="ID")
@click.pass_obj
def remove(file: Path, rule: str) -> None:
    """Remove the rule that is listed with this ID."""
    _send(file, "remove", id=rule)


@command.command()
@click.pass_obj
def ack(file: Path) -> None:
    """Acknowledge every alarm so far. One that stands stays listed until its cause has gone."""
    _send(file, "ack")


@command.command()
@click.pass_obj
def accept(file: Path) -> None:
    """Take the machine as it reads now for healthy, which ends a wear alarm."""
    send(file, "accept")


def _send(file: Path, action: str, **details: object) -> None:
    from slayer_edge.runtime import repairs

    click.echo(printable(repairs.send(file, {"alarms": action, **details})["message"]))
