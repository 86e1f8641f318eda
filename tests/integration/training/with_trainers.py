"""Writes events as Transformers' TensorBoardCallback does: one file while it trains, and another when it evaluates."""

import os
import sys

from model import train
from tensorboardX import SummaryWriter

folder = os.environ["TENSORBOARD_LOGGING_DIR"]
for seed in sys.argv[1:]:
    *earlier, last = train(int(seed), 0.1)
    with SummaryWriter(folder, filename_suffix=f".{seed}.0") as writer:
        writer.add_text("args", "{}")
        writer.add_scalar("train/epoch", 3)
        writer.add_scalar("eval/loss", earlier[0]["val/loss"])
    with SummaryWriter(folder, filename_suffix=f".{seed}.1") as writer:
        writer.add_scalar("eval/loss", last["val/loss"])
