"""The one training loop, for every network."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn

from msdf.errors import InputError
from msdf.training.batches import Batch, Batches
from msdf.training.checkpoint import Progress, load_checkpoint, save_checkpoint, save_tensors
from msdf.training.objectives import Objective, Task
from msdf.training.optimizers import learning_rate, make_optimizers
from msdf.training.recipe import Stage

BEST, CHECKPOINT = "best.safetensors", "checkpoint.safetensors"
Report = Callable[[Progress, dict[str, float]], None]


@dataclass
class Trainer:
    """Runs one stage in `folder`, from its checkpoint if it has one, and leaves the best weights there."""

    accelerator: Accelerator
    precision: torch.dtype
    network: nn.Module
    objective: Objective
    stage: Stage
    train: Batches
    dev: Batches
    folder: Path
    checkpoint_seconds: float
    report: Report

    def run(self) -> None:
        accelerator, stage = self.accelerator, self.stage
        self.network.to(accelerator.device).train()
        optimizers = make_optimizers(self.network, stage)
        scaler = torch.GradScaler(accelerator.device.type, enabled=self.precision == torch.float16)
        progress = Progress()
        if (self.folder / CHECKPOINT).exists():
            progress = load_checkpoint(self.folder / CHECKPOINT, self.network, optimizers)
            if progress.scaler:
                scaler.load_state_dict(progress.scaler)
        wrapped = accelerator.prepare_model(self.network)
        batches = self.train.follow(progress.position)
        saved_at = progress.seconds
        # Processor time, so that runs of equal minutes do equal work on a machine that they share.
        alone_on_cpu = accelerator.device.type == "cpu" and accelerator.num_processes == 1
        clock = time.thread_time if alone_on_cpu else time.monotonic
        while progress.done < 1:
            started, before = clock(), progress.done
            taken = list(islice(batches, stage.accumulate * accelerator.num_processes))
            _, progress.position, epochs = taken[-1]
            progress.step += 1
            progress.done = self._share_done(progress, epochs)
            rate = learning_rate(stage, before, progress.done)
            loss = self._backward(wrapped, scaler, [batch for batch, _, _ in taken], progress.step)
            self._update(optimizers, scaler, rate, loss, progress.step)
            figures = {"loss": loss, "learning_rate": rate}
            # Every process must agree on the time, or one would stop before the others.
            progress.seconds += self._total(clock() - started) / accelerator.num_processes
            due = int(progress.done * stage.evaluations) > int(before * stage.evaluations)
            if due:
                figures |= self._keep_if_best(progress)
            if due or progress.seconds - saved_at >= self.checkpoint_seconds:
                saved_at = progress.seconds
                progress.scaler = scaler.state_dict()
                if accelerator.is_main_process:
                    save_checkpoint(self.folder / CHECKPOINT, self.network, optimizers, progress)
            self.report(progress, figures)
        accelerator.free_memory()
        accelerator.wait_for_everyone()

    def _share_done(self, progress: Progress, epochs: float) -> float:
        budgets = (
            (epochs, self.stage.epochs),
            (progress.step, self.stage.steps),
            (progress.seconds / 60, self.stage.minutes),
        )
        return min(1.0, max(used / budget for used, budget in budgets if budget))

    def _backward(self, wrapped: nn.Module, scaler: torch.GradScaler, batches: list[Batch], step: int) -> float:
        """Add up the gradient of the mean loss over all processes' batches, and return that loss."""
        accelerator = self.accelerator
        # Randomness follows from the step, so a checkpoint needs no generator state.
        random = np.random.default_rng([self.train.seed, step, accelerator.process_index])
        torch.manual_seed(int(random.integers(2**63)))
        tasks = [self.objective(batch, random) for batch in self._own(batches)]
        count = self._total(sum(task.size for task in tasks))
        total = 0.0
        for task in tasks:
            with nullcontext() if task is tasks[-1] else accelerator.no_sync(wrapped):
                loss = self._loss(task, wrapped) / count
                accelerator.backward(scaler.scale(loss * accelerator.num_processes))  # processes average gradients
            total += loss.item()
        return self._total(total)

    def _update(
        self, optimizers: Sequence[torch.optim.Optimizer], scaler: torch.GradScaler, rate: float, loss: float, step: int
    ) -> None:
        for optimizer in optimizers:
            scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).item()
        # Under fp16 an overflowing gradient is routine: the scaler skips that step.
        if not math.isfinite(loss) or not (scaler.is_enabled() or math.isfinite(norm)):
            raise InputError(
                f"{self.folder}: the loss is not finite at step {step}, so training stopped. Earlier checkpoints are "
                "whole. Try a lower learning_rate, or precision = 'fp32'."
            )
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            if math.isfinite(norm):
                scaler.step(optimizer)
            optimizer.zero_grad()
        scaler.update()

    def _loss(self, task: Task, network: nn.Module) -> torch.Tensor:
        device = self.accelerator.device
        with torch.autocast(device.type, self.precision, enabled=self.precision != torch.float32):
            return task.loss(network, device)

    def _keep_if_best(self, progress: Progress) -> dict[str, float]:
        """With no dev files, the latest weights count as the best."""
        loss = self._dev_loss()
        if loss is None or progress.best_loss is None or loss < progress.best_loss:
            progress.best_loss = loss
            if self.accelerator.is_main_process:
                save_tensors(self.folder / BEST, dict(self.network.named_parameters()))
        return {} if loss is None else {"dev_loss": loss}

    @torch.no_grad()
    def _dev_loss(self) -> float | None:
        self.network.eval()
        random = np.random.default_rng(self.dev.seed)
        total, count = 0.0, 0
        for window in range(self.dev.windows):
            for batch in self._own(self.dev.window(window)):
                task = self.objective(batch, random)
                total += self._loss(task, self.network).item()
                count += task.size
        self.network.train()
        return self._total(total) / self._total(count) if self.dev.windows else None

    def _own(self, batches: list[Batch]) -> list[Batch]:
        return batches[self.accelerator.process_index :: self.accelerator.num_processes]

    def _total(self, value: float) -> float:
        return self.accelerator.reduce(torch.tensor(float(value), device=self.accelerator.device), "sum").item()
