"""The trackers that a run's config and metrics are read from."""

from supervisor.runs.trackers import arguments, hydra, lightning, mlflow, tensorboard, transformers, wandb

# Where two have the same key, the later is believed. TensorBoard keeps only 32 bits of a number, and a Trainer's
# arguments hold many defaults that the script never uses.
TRACKERS = [
    mlflow.INHERITED,
    *(module.TRACKER for module in (tensorboard, transformers, arguments, lightning, mlflow, wandb, hydra)),
]
