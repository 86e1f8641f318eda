import argparse

import mlflow
from model import train

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int)
seed = parser.parse_args().seed
with mlflow.start_run(run_name=f"seed-{seed}"):
    mlflow.log_param("lr", 0.1)
    for epoch, metrics in enumerate(train(seed, 0.1)):
        mlflow.log_metrics(metrics, epoch)
