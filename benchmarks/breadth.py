"""The time of every other command and call, on a small and a large input.

python -m benchmarks.breadth
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import sqltree
from benchmarks.workloads import make


def command(*arguments: object) -> Callable[[], object]:
    words = [sys.executable, "-m", "sqltree", *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def jobs(rows: int, leaves: int, folder: Path) -> dict[str, Callable[[], object]]:
    source, saved, other = make("mixed", rows), folder / "model.json", folder / "other.json"
    learned_from = min(rows, 150_000)
    growing = {"algorithm": "cart", "prune": "none", "max_depth": 25, "max_leaves": leaves}
    model = sqltree.train(make("mixed", learned_from), "y", **growing)
    model.save(saved)
    sqltree.train(make("mixed", learned_from, first=rows), "y", **growing).save(other)
    frame = pd.read_parquet(source)
    estimator, features = sqltree.TreeClassifier(max_depth=6), frame.drop(columns="y")
    workspace = ("--workspace", folder / "workspace")
    later = make("mixed", rows // 10, first=rows)
    fresh = sqltree.load(saved)
    model.predict(frame[:1])  # Loads the libraries, which is not the cost of a call.
    return {
        "`--help`": command("--help"),
        "`rank`": command("rank", source, "--target", "y"),
        "`stats` of the text columns": command("stats", source, "--target", "y", "--features", "c0,c1,c2,c3"),
        "`show --format rules`": command("show", saved, "--format", "rules"),
        "`show --format svg`": command("show", saved, "--format", "svg"),
        "`evaluate`": command("evaluate", saved, source),
        "`predict --proba`": command("predict", saved, source, "--proba", "-o", folder / "out.parquet"),
        "`explain`": command("explain", saved, source),
        "`export`": command("export", saved, "--dialect", "postgres"),
        "`verify`": command("verify", saved, source),
        "`report`": command("report", saved, source, "-o", folder / "report.html"),
        "`diff` on the rows": command("diff", saved, other, source),
        "`update`, first batch, depth 6": command("update", "m", source, "--target", "y", "--max-depth", 6, *workspace),
        "`update`, a tenth more": command("update", "m", later, *workspace),
        "`history`": command("history", "m", *workspace),
        "`sqltree.load`": lambda: sqltree.load(saved),
        "`model.save`": lambda: model.save(folder / "copy.json"),
        "`model.predict`, one row": lambda: fresh.predict(frame[:1]),
        "`model.predict`, one row again": lambda: fresh.predict(frame[1:2]),
        "`model.predict`, a frame": lambda: model.predict(frame),
        "`TreeClassifier.fit`, depth 6": lambda: estimator.fit(features, frame["y"]),
        "`TreeClassifier.predict`": lambda: estimator.predict(features),
        "`TreeClassifier.predict_proba`": lambda: estimator.predict_proba(features),
    }


def seconds(rows: int, leaves: int) -> dict[str, float]:
    """Each job runs once, in order, as some build on those before them."""
    taken = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, job in jobs(rows, leaves, Path(scratch)).items():
            start = time.perf_counter()
            job()
            taken[name] = time.perf_counter() - start
    return taken


if __name__ == "__main__":
    small, large = seconds(2000, 20), seconds(1_000_000, 10_000)
    print("| job | 2,000 rows, 20 leaves | 1M rows, 10,000 leaves |\n|---|---:|---:|")
    for name in small:
        print(f"| {name} | {small[name]:.2f} s | {large[name]:.2f} s |")
