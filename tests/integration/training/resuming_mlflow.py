import argparse
import json
from pathlib import Path

import mlflow
from model import train

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int)
epochs = parser.parse_args().epochs
with mlflow.start_run() as run:
    if not run.data.params:
        mlflow.log_params({"lr": 0.1, "epochs": epochs})
        mlflow.log_metric("baseline", 0.5)
    mlflow.log_param(f"reached_{epochs}", True)
    for epoch, metrics in enumerate(train(1, 0.1, epochs=epochs)):
        mlflow.log_metrics(metrics, epoch)
Path(f"after-{epochs}").write_text(json.dumps([run.info.run_id, mlflow.get_run(run.info.run_id).data.metrics]))
