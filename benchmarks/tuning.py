"""Tuning 8 values of C by 5 folds on the simulated feed library: `python -m benchmarks.tuning`.

`--dask` tunes a small library on a local Dask cluster instead.
"""

import argparse
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import joblib
import numpy as np
import psutil
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from specwatch_models.classification.search import search
from specwatch_models.fitting.preparation import on_recipe_grid
from specwatch_models.library.folds import folds_by_sample, held_out_rows
from specwatch_models.preprocessing.pipeline import fit_steps
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.feed import simulate_library
from specwatch_models.simulation.ingredients import INGREDIENTS

BANNED = [name for name, ingredient in INGREDIENTS.items() if ingredient.banned]
RECIPE = load_recipe("feed-nirm")


@contextmanager
def measured():
    """Wall time, and the CPU time and peak memory of this process and its workers together."""
    cost, ended, me = SimpleNamespace(memory=0), threading.Event(), psutil.Process()
    seconds = {}

    def look():
        memory = 0
        for process in (me, *me.children(recursive=True)):
            with suppress(psutil.Error):
                seconds[process.pid] = sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
        cost.memory = max(cost.memory, memory)

    def watch():
        while not ended.wait(0.2):
            look()

    look()
    before, began, watcher = sum(seconds.values()), time.perf_counter(), threading.Thread(target=watch, daemon=True)
    watcher.start()
    yield cost
    cost.wall = time.perf_counter() - began
    ended.set()
    watcher.join()
    look()
    cost.cpu = sum(seconds.values()) - before


def divided(**size):
    library = on_recipe_grid(simulate_library(**size), RECIPE)
    return library, folds_by_sample(library.sample_ids, 5, labels=library.labels)


def against_grid_search(peer_values, peer_folds):
    library, folds = divided()
    with measured() as ours:
        found = search(library, RECIPE, folds, BANNED)

    features = fit_steps(RECIPE.steps, library.grid.x, library.y)[1]
    splits = [(np.delete(np.arange(len(library)), rows), rows) for rows in held_out_rows(folds)[:peer_folds]]
    peer = GridSearchCV(SVC(kernel="linear"), {"C": peer_values}, cv=splits, n_jobs=-1, refit=False)
    with measured() as theirs:
        peer.fit(features, library.labels)
    fits, peer_fits = 5 * len(RECIPE.classifier.C), peer_folds * len(peer_values)
    scale = fits / peer_fits

    print(
        f"{len(library):,} simulated spectra. The peer made {peer_fits} of the {fits} fits, and its times are scaled.\n"
    )
    print("| Time | specwatch | `GridSearchCV` | Ratio |\n| --- | --- | --- | --- |")
    for name, own, other in (("Wall", ours.wall, theirs.wall), ("CPU", ours.cpu, theirs.cpu)):
        print(f"| {name} | {own:.0f} s | {scale * other:.0f} s | {scale * other / own:.1f} times |")
    print("\n| C | Right, specwatch | Right, `GridSearchCV` |\n| --- | --- | --- |")
    tried = {candidate.C: predictions for candidate, predictions in found.tried.items()}
    for C, score in zip(peer_values, peer.cv_results_["mean_test_score"], strict=True):
        own = np.mean([1 - tried[C].take(rows).error.value for _, rows in splits])
        print(f"| {C:g} | {own:.2%} | {score:.2%} |")


def on_dask():
    from dask.distributed import Client, LocalCluster, get_task_stream

    library, folds = divided(most_samples=5, points=60)
    local = search(library, RECIPE, folds, BANNED)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"), get_task_stream() as stream:
        remote = search(library, RECIPE, folds, BANNED)
    same = np.mean([local.tried[each].predicted == remote.tried[each].predicted for each in local.tried])
    print("| Simulated spectra | Tasks on Dask | Workers used | C, local | C, Dask | Same labels |")
    print("| --- | --- | --- | --- | --- | --- |")
    workers = len({task["worker"] for task in stream.data})
    print(
        f"| {len(library):,} | {len(stream.data)} | {workers} | {local.chosen.C:g} | {remote.chosen.C:g} | {same:.2%} |"
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer-values", type=float, nargs="+", choices=RECIPE.classifier.C, default=RECIPE.classifier.C
    )
    parser.add_argument("--peer-folds", type=int, choices=range(1, 6), default=1)
    parser.add_argument("--dask", action="store_true")
    options = parser.parse_args(arguments)
    if options.dask:
        on_dask()
    else:
        against_grid_search(list(options.peer_values), options.peer_folds)


if __name__ == "__main__":
    main()
