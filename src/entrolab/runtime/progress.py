"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from entrolab.runtime.loggers import RoundLogger
from entrolab.runtime.plan import Plan
from entrolab.search.rounds import Metrics

_SECONDS_TO_FIRST_LINE = 2
_SECONDS_BETWEEN_LINES = 15


class ProgressLogger(RoundLogger):
    def __init__(self, command: str, plan: Plan) -> None:
        super().__init__()
        self.command, self.plan, self.console = command, plan, Console(stderr=True)
        self.next_line = plan.seconds + _SECONDS_TO_FIRST_LINE
        columns = TextColumn(command), BarColumn(), TimeElapsedColumn(), "{task.description}"
        self.bar = Progress(*columns, console=self.console, transient=True)
        self.line = self.bar.add_task("starting", total=plan.time or plan.rounds)

    def open(self, rounds_done: int) -> None:
        if self.console.is_terminal:
            self.bar.start()

    def write_row(self, row: Metrics) -> None:
        text = f"round {row['step']}, best {row['best']:.10g}"
        done = row["seconds" if self.plan.time else "step"]
        self.bar.update(self.line, completed=done, description=text)
        if not self.console.is_terminal and row["seconds"] >= self.next_line:
            self.next_line = row["seconds"] + _SECONDS_BETWEEN_LINES
            self.console.out(f"{self.command}: {row['seconds']:.0f} s, {text}", highlight=False)

    def close(self, exit_code: int) -> None:
        if self.console.is_terminal:
            self.bar.stop()
