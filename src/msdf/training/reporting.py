"""A stage's progress bar and TensorBoard log."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bars
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from msdf.training.checkpoint import Progress
from msdf.training.loop import Report

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def reporting(name: str, folder: Path, enabled: bool) -> Iterator[Report]:
    if not enabled:
        yield lambda progress, figures: None
        return
    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn()
    with (
        SummaryWriter(str(folder / "logs")) as log,
        bars.Progress(*columns, bars.TimeRemainingColumn(), console=console, speed_estimate_period=300) as bar,
    ):
        task = bar.add_task(name, total=1)

        def report(progress: Progress, figures: dict[str, float]) -> None:
            for key, value in figures.items():
                log.add_scalar(key, value, progress.step)
            status = f"{name}  step {progress.step}  loss {figures['loss']:.3f}"
            bar.update(task, completed=progress.done, description=status)
            if "dev_loss" in figures:
                console.print(f"{status}  dev loss {figures['dev_loss']:.3f}  {progress.seconds / 60:.1f} min")

        yield report
