"""Files whose rows are about different things, and so are no history."""

import pytest

from supervisor.runs.amending import metrics_in

SPLITS = {"test/acc": 0.5, "train/acc": 0.9}


@pytest.mark.parametrize(
    ("name", "text", "metrics"),
    [
        ("m.csv", "split,acc\ntest,0.5\ntrain,0.9", SPLITS),
        ("m.csv", ",acc\ntest,0.5\ntrain,0.9", SPLITS),
        ("m.csv", "split,metric,value\ntest,acc,0.5\ntrain,acc,0.9", SPLITS),
        ("m.json", '[{"on": "test", "acc": 0.5}, {"on": "train", "acc": 0.9}]', SPLITS),
        ("m.jsonl", '{"on": "test", "acc": "0.5"}\n{"on": "train", "acc": "0.9"}', SPLITS),
        ("m.jsonl", '{"on": "test", "acc": [0.1, 0.5]}\n{"on": "train", "acc": [0.2, 0.9]}', SPLITS),
        ("m.csv", "step,on,saved,acc\n1,test,a,0.1\n2,test,b,0.5\n3,train,c,0.9", SPLITS | {"step": 3}),
        ("m.csv", "time,split,acc\n10:01,test,0.1\n10:02,test,0.5\n10:03,train,0.9", SPLITS),
        ("m.csv", "epoch,task,acc\n1,rte,0\n1,cb,0\n2,rte,1\n2,cb,2", {"epoch": 2, "rte/acc": 1, "cb/acc": 2}),
        (
            "m.csv",
            "task,split,acc\nrte,test,1\ncb,test,2\ncb,dev,3",
            {"rte/test/acc": 1, "cb/test/acc": 2, "cb/dev/acc": 3},
        ),
        ("m.csv", "fold,acc\n0,0.5\n1,0.9", {"fold": 1, "fold_0/acc": 0.5, "fold_1/acc": 0.9}),
        ("m.csv", "shots,acc\n0-shot,0.5\n5-shot,0.9", {"0-shot/acc": 0.5, "5-shot/acc": 0.9}),
        ("m.csv", "epoch,ema,acc\n1,True,0.5\n1,False,0.9", {"epoch": 1, "ema_True/acc": 0.5, "ema_False/acc": 0.9}),
        ("m.csv", "split,acc\ntest,0.5\n,0.9", {"test/acc": 0.5, "acc": 0.9}),
        ("m.jsonl", '{"mode": "train", "loss": 2}\n{"mode": "val", "acc": 0.5}', {"loss": 2, "acc": 0.5}),
        ("m.csv", "split,acc\ntest,0.1\ntest,0.5", {"acc": 0.5}),
        ("m.csv", ",acc\n0,0.1\n1,0.5", {"acc": 0.5}),
        ("m.csv", "at,took,acc\n2027-01-01,1m3s,0.1\n2027-01-02,59.5 s,0.5", {"acc": 0.5}),
        ("m.csv", "epoch,saved,acc\n1,a.pt,0.1\n2,b.pt,0.5", {"epoch": 2, "acc": 0.5}),
        ("m.csv", "loss,acc\n3,None\n2,-\n1,0.5", {"loss": 1, "acc": 0.5}),
        ("m.jsonl", '{"loss": 2, "acc": "n/a"}\n{"loss": 1, "acc": 0.5}', {"loss": 1, "acc": 0.5}),
        ("m.csv", "loss,acc\n3,0.1\n2,failed\n1,0.5", {"loss": 1, "acc": 0.5}),
        ("m.jsonl", '{"loss": 2, "acc": "skipped"}\n{"loss": 1, "acc": "0.5"}', {"loss": 1, "acc": 0.5}),
        ("m.csv", "split,acc,f1\ntest,0.5,#DIV/0!\ntrain,0.9,0.8", SPLITS | {"f1": 0.8}),
        ("m.csv", "split,acc,n\ntest,0.5,?\ntrain,0.9,80", SPLITS | {"n": 80}),
        ("m.csv", "k,acc\n1,0.5\nall,0.9", {"k_1/acc": 0.5, "all/acc": 0.9}),
        ("m.csv", "fold,acc\n1.0,0.5\nmean,0.9", {"fold_1.0/acc": 0.5, "mean/acc": 0.9}),
        ("m.csv", "aug,acc\nnone,0.5\nflip,0.9", {"none/acc": 0.5, "flip/acc": 0.9}),
        ("m.csv", "speed,loss,acc\n3.1it/s,tensor(0.5),0.1\n1.2 s/it,tensor(0.4),0.5", {"acc": 0.5}),
        ("m.jsonl", '{"msg": "Training, part 1", "acc": 0.1}\n{"msg": "Finished", "acc": 0.5}', {"acc": 0.5}),
        ("m.jsonl", '{"level": "WARNING", "acc": 0.1}\n{"level": "INFO", "acc": 0.5}', {"acc": 0.5}),
        ("m.csv", "level,acc\nhard,0.5\neasy,0.9", {"hard/acc": 0.5, "easy/acc": 0.9}),
        ("m.csv", "msg,acc\non test,0.5\non train,0.9", {"on test/acc": 0.5, "on train/acc": 0.9}),
        ("m.csv", "epoch,status,acc\n1,training,0.1\n1,done,0.5", {"epoch": 1, "acc": 0.5}),
        ("m.csv", "epoch,is_best,acc\n1,False,0.1\n1,True,0.5", {"epoch": 1, "acc": 0.5}),
        ("m.csv", "step,phase,acc\n1,warmup,0.1\n2,train,0.2\n3,decay,0.5", {"step": 3, "acc": 0.5}),
        ("m.csv", "step,on,acc\n1,train,0\n2,ood,1\n3,train,2", {"step": 3, "train/acc": 2, "ood/acc": 1}),
        ("m.csv", "step,on,acc\n1,train,0.9\n2,test_ood,0.5", {"step": 2, "train/acc": 0.9, "test_ood/acc": 0.5}),
        ("m.csv", "epoch,saved,acc\n1,e1-val_loss.pt,0.1\n2,e2-val_loss.pt,0.5", {"epoch": 2, "acc": 0.5}),
        ("m.csv", "metric,value,unit\nacc,0.5,share\nsize,2,GB", {"acc": 0.5, "size": 2}),
    ],
)
def test_a_metric_that_stands_under_several_labels_is_named_after_each(tmp_path, name, text, metrics):
    (tmp_path / name).write_text(text)
    assert metrics_in(tmp_path / name) == metrics
