from model import train
from tensorboard.summary import Writer
from tensorboardX import SummaryWriter

for folder, seed in (("logs/first", 1), ("logs/second", 2)):
    writer = Writer(folder)
    for epoch, metrics in enumerate(train(seed, 0.1)):
        writer.add_scalar("loss", metrics["val/loss"], epoch)
    writer.close()
with SummaryWriter("logs/summary") as writer:
    writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|env_id|CartPole-v1|\n|target_kl|None|")
    writer.add_hparams({"lr": 0.1, "optim": "sgd", "bias": False}, {"acc": metrics["acc"]})
