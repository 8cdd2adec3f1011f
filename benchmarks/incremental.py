"""Learning batch by batch against retraining, on simulated wines: `python -m benchmarks.incremental`."""

import time
import warnings
from functools import partial

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from specwatch_models import IncrementalSVC
from specwatch_models.classification.search import search
from specwatch_models.library.folds import folds_by_sample
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.wine import simulate_wines
from specwatch_models.training.train import train
from specwatch_models.training.update import update

# The wine paper's study: 300 spectra, then ten batches of 510.
START, BATCH, BATCHES = 300, 510, 10
LARGE = START + 98 * BATCH
TEST_SPECTRA = 20_000


class Stream:
    """Simulated wines as scores on the first spectra's components, with C and gamma by grid search on those."""

    def __init__(self, count):
        self.library, self.test = simulate_wines(count), simulate_wines(TEST_SPECTRA, seed=1)
        first, recipe = self.library.take(np.arange(START)), load_recipe("wine-uvvis")
        chosen = search(first, recipe, folds_by_sample(first.sample_ids, 10, labels=first.labels)).chosen
        self.recipe = chosen.fixed_in(load_recipe("wine-uvvis", ["compare=[]", "leave_one_out=false"]))
        self.settings = {"C": chosen.C, "gamma": chosen.family.gamma}
        steps = fit_steps(recipe.steps, first.grid.x, first.y)[0]
        self.scores, self.test_scores = apply_steps(steps, self.library.y), apply_steps(steps, self.test.y)

    def learn(self, fit, start, end):
        """CPU seconds, so that other work on the machine does not count."""
        began = time.process_time()
        fit(self.scores[start:end], self.library.labels[start:end])
        return time.process_time() - began

    def accuracy(self, estimator):
        return estimator.score(self.test_scores, self.test.labels)


def paper_study():
    stream = Stream(START + BATCHES * BATCH)
    incremental, retrained = IncrementalSVC(**stream.settings), SVC(**stream.settings)
    perceptron = MLPClassifier(random_state=0)
    stream.learn(incremental.fit, 0, START)
    training = train(stream.library.take(np.arange(START)), stream.recipe, report=False)
    rows = []
    for end in range(START + BATCH, len(stream.library) + 1, BATCH):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            seconds = [
                stream.learn(incremental.partial_fit, end - BATCH, end),
                stream.learn(retrained.fit, 0, end),
                stream.learn(perceptron.fit, 0, end),
            ]
        batch = stream.library.take(np.arange(end - BATCH, end))
        training = update(training.model, training.memory, batch, report=False)
        updated = np.mean(training.model.predictor.predict(stream.test.y) == stream.test.labels)
        rows.append([*map(stream.accuracy, (incremental, retrained, perceptron)), updated, *seconds])

    rows = np.array(rows)
    print(f"Ten batches of {BATCH} simulated wines, {stream.settings}, tested on {TEST_SPECTRA:,} others.\n")
    print("| Method | Right at the end | Worst gap to retraining | Mean CPU time a batch |\n| --- | --- | --- | --- |")
    for column, name in enumerate(["`IncrementalSVC`", "`SVC`, retrained", "Perceptron, retrained", "`update`"]):
        gap = f"{100 * (rows[:, column] - rows[:, 1]).min():+.2f} points" if column != 1 else ""
        seconds = f"{1000 * rows[:, 4 + column].mean():.0f} ms" if column < 3 else ""
        print(f"| {name} | {rows[-1, column]:.2%} | {gap} | {seconds} |")


def large_study():
    stream = Stream(LARGE + 5 * BATCH)
    print(f"One more batch of {BATCH} after {LARGE:,} simulated wines, in CPU time; ours is the median of five.\n")
    print("| C, gamma | `partial_fit` | Retraining `SVC` | Ratio | Right, ours | Right, `SVC` | Same labels |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    # The second is overfitted on purpose: many vectors on the margin are the hard case for the active-set method.
    for settings in (stream.settings, {"C": 100, "gamma": 2}):
        incremental, retrained = IncrementalSVC(**settings), SVC(**settings)
        learn = partial(stream.learn, incremental.partial_fit)
        seconds = [learn(max(end - BATCH, 0), end) for end in range(START, len(stream.library) + 1, BATCH)]
        ours, theirs = np.median(seconds[-5:]), stream.learn(retrained.fit, 0, len(stream.library))
        given = [estimator.predict(stream.test_scores) for estimator in (incremental, retrained)]
        right = " | ".join(f"{np.mean(labels == stream.test.labels):.2%}" for labels in given)
        print(
            f"| {settings['C']:g}, {settings['gamma']:g} | {1000 * ours:.0f} ms | {theirs:.1f} s "
            f"| {theirs / ours:.0f} times | {right} | {np.mean(given[0] == given[1]):.2%} |"
        )


def main():
    with threadpool_limits(1):
        paper_study()
        print()
        large_study()


if __name__ == "__main__":
    main()
