"""Progress and notices, which go to standard error so that results can be piped.

Rich is imported only when there is something to print.
"""

import contextlib
from collections.abc import Callable, Iterator
from importlib.util import find_spec

_LOG_LINES = 10


def print_notice(message: str, style: str | None = None) -> None:
    """Print a notice. Brackets in it are text, not markup."""
    from rich.console import Console

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print(message, style=style)


@contextlib.contextmanager
def progress_bar(
    label: str, total: int, done: int = 0, *, shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Show progress, and give the function that advances it. A log gets a line every tenth."""
    if not shown:
        yield lambda step: None
        return

    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not (console.is_terminal or (console.is_jupyter and find_spec("ipywidgets"))):

        def log(step: int) -> None:
            nonlocal done
            done += step
            if done * _LOG_LINES // total > (done - step) * _LOG_LINES // total:
                print_notice(f"{label}: {done:,}/{total:,}")

        yield log
        return

    with progress.Progress(
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda step: bar.advance(task, step)
