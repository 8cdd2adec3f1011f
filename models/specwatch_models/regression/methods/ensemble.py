"""The method of `auto`: an average of kernel models, each weighed by how well it explains the targets.

A few samples cannot tell the best of hundreds of models, and choosing one mostly chooses luck. An average does not
need to. As samples grow, the weight gathers on the few models that deserve it.
"""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, fields

import numpy as np
from pydantic import JsonValue
from scipy.optimize import nnls
from scipy.special import softmax

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import Curve, Regression, Term
from specwatch_models.regression.methods.candidates import MATERN_HEIGHT, Candidate, View, list_candidates
from specwatch_models.regression.methods.fitted import Fitted, Tuning
from specwatch_models.regression.methods.ridge_path import (
    RidgePaths,
    paths_of_features,
    paths_of_kernels,
    ridge_weights,
)

# (samples, candidates kept): in a larger library, rounds on a part of it drop the poorest candidates.
_ROUNDS = ((80, 120), (240, 24))
# Past this many samples, kernels are spanned by this many of them (Nyström's method), and time grows linearly.
_LANDMARKS = 500
# Both scores are overconfident, since neighbouring candidates repeat each other and none is the truth.
# They are sums over samples, so past this many they are damped further.
_EVIDENCE_FACTOR, _LOO_FACTOR, _UNDAMPED_SAMPLES = 0.8, 0.3, 20
# With this many samples, stacking has half the weight.
_STACKING_SAMPLES = 100
_MIN_WEIGHT = 1e-3
_CELLS_IN_A_BATCH = 40_000


@dataclass(frozen=True, eq=False)
class _Scored:
    candidates: list[Candidate]
    paths: RidgePaths

    @property
    def priors(self) -> Floats:
        return np.array([candidate.prior for candidate in self.candidates])[:, None]


def fit_ensemble(
    x: Floats, y: Floats, targets: Floats, seed: int = 0, seconds: float = math.inf, *, linear: bool = False
) -> Fitted:
    deadline = time.monotonic() + seconds
    # The rounds and landmarks take the first samples, which must not be one end of a sorted library.
    order = np.random.default_rng(seed).permutation(len(y))
    y, targets = y[order], targets[order]
    candidates = list_candidates(x, y, linear=linear)
    if not candidates or not np.ptp(targets):
        return Fitted(Regression(terms=(), intercept=float(targets.mean())))

    cut_short = False
    for samples, kept in (*(round_ for round_ in _ROUNDS if round_[0] < len(y)), (len(y), 0)):
        scored = _score(candidates, targets[:samples], deadline)
        cut_short |= len(scored.candidates) < len(candidates)
        candidates = _best(scored, kept)

    weights = _weigh(scored)
    shares = dict(zip(scored.candidates, weights.sum(axis=1).tolist(), strict=True))
    members: dict[View, list[tuple[Candidate, Floats]]] = defaultdict(list)
    for candidate, own, duals in zip(scored.candidates, weights, scored.paths.duals, strict=True):
        if shares[candidate]:
            members[candidate.view].append((candidate, _coefficients(candidate, own, duals, targets)))
    views = sorted(members, key=lambda view: -sum(shares[candidate] for candidate, _ in members[view]))
    terms = {view: _term(view, members[view]) for view in views}
    explained = sum(term.values(view.features).mean() for view, term in terms.items())
    regression = Regression(terms=tuple(terms.values()), intercept=float(targets.mean() - explained))
    return Fitted(regression, _describe(shares, x), (_tuning(scored, shares),), cut_short)


def _score(candidates: list[Candidate], targets: Floats, deadline: float) -> _Scored:
    rows, size = slice(len(targets)), max(1, _CELLS_IN_A_BATCH // len(targets) ** 2)
    parts = []
    for start in range(0, len(candidates), size):
        if len(targets) > _LANDMARKS:
            parts.append(paths_of_features(_features(candidates[start])[0], targets))
        else:
            kernels = [candidate.kernel(rows, rows) for candidate in candidates[start : start + size]]
            parts.append(paths_of_kernels(np.array(kernels), targets))
        if time.monotonic() > deadline:
            break
    paths = RidgePaths(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(RidgePaths)))
    return _Scored(candidates[: len(paths.duals)], paths)


def _features(candidate: Candidate) -> tuple[Floats, Floats | None]:
    """Centred features whose products are the kernel and, if they come from landmarks, the matrix that made them."""
    own = candidate.view.features[:, candidate.window]
    if candidate.form != "matern" and own.shape[1] <= _LANDMARKS:
        return own * candidate.factors, None
    columns = candidate.kernel(slice(None), slice(_LANDMARKS))
    eigenvalues, axes = np.linalg.eigh(columns[:_LANDMARKS])
    kept = eigenvalues > 1e-12 * eigenvalues[-1]
    whitener = axes[:, kept] / np.sqrt(eigenvalues[kept])
    return (columns - columns.mean(axis=0)) @ whitener, whitener


def _best(scored: _Scored, count: int) -> list[Candidate]:
    """Curved models gain most from more samples, so they get half the places whatever their score."""
    scores = (scored.paths.evidence + scored.priors).max(axis=1)
    ranked = [scored.candidates[number] for number in np.argsort(-scores, kind="stable")]
    curved = [candidate for candidate in ranked if candidate.form == "matern"][: count // 2]
    straight = [candidate for candidate in ranked if candidate.form != "matern"][: count // 2]
    kept = {*curved, *straight}
    return [candidate for candidate in ranked if candidate in kept]


def _weigh(scored: _Scored) -> Floats:
    """(candidates, penalties) weights that sum to 1."""
    paths = scored.paths
    samples = paths.duals.shape[2]
    damping = min(1, _UNDAMPED_SAMPLES / samples)
    weights = softmax(_EVIDENCE_FACTOR * math.sqrt(damping) * paths.evidence + scored.priors) / 2
    weights += softmax(_LOO_FACTOR * damping * paths.loo_log_density + scored.priors) / 2

    # Stacking (Breiman, 1996) finds models whose errors cancel, but needs more samples to do so.
    within = softmax(paths.evidence, axis=1)
    errors = np.einsum("mp,mps->sm", within, paths.left_out)
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-300
    # Scaled to a sum of 1, this solution is the mixture with the least error.
    stacked = nnls(np.vstack([errors, np.ones(len(within))]), np.r_[np.zeros(samples), 1], maxiter=100_000)[0]
    stacking_share = samples**2 / (samples**2 + _STACKING_SAMPLES**2)
    weights = (1 - stacking_share) * weights + stacking_share * within * (stacked / stacked.sum())[:, None]

    # Straight models merge into one vector for free, while each curved one costs time and space.
    curved = np.array([candidate.form == "matern" for candidate in scored.candidates])
    weights[weights.sum(axis=1) < _MIN_WEIGHT * np.where(curved, 1, 1e-3)] = 0
    normalised: Floats = weights / weights.sum()
    return normalised


def _coefficients(candidate: Candidate, weights: Floats, duals: Floats, targets: Floats) -> Floats:
    """One for each landmark of a curved model, or for each feature of a straight one."""
    if len(targets) > _LANDMARKS:
        features, whitener = _features(candidate)
        solution = ridge_weights(features, targets, weights)
        if whitener is None:
            return solution * candidate.factors
        dual = whitener @ solution
    else:
        dual = weights @ duals
    if candidate.form == "matern":
        return MATERN_HEIGHT * dual
    return dual @ candidate.view.features[:_LANDMARKS, candidate.window] * np.square(candidate.factors)


def _term(view: View, members: list[tuple[Candidate, Floats]]) -> Term:
    weights, curves = np.zeros(view.centre.size), []
    for candidate, coefficients in members:
        start, stop = candidate.window.start, candidate.window.stop
        if candidate.form == "matern":
            gamma = candidate.gamma
            curves.append(Curve(kernel="matern", gamma=gamma, start=start, stop=stop, coefficients=coefficients))
        else:
            weights[start:stop] += coefficients
    vectors = view.features[:_LANDMARKS].astype(np.float32) if curves else None
    return Term(steps=view.steps, centre=view.centre, weights=weights, vectors=vectors, curves=tuple(curves))


def _describe(shares: dict[Candidate, float], x: Floats) -> dict[str, JsonValue]:
    heaviest = sorted(shares, key=lambda candidate: -shares[candidate])[:8]
    return {
        "models_averaged": sum(share > 0 for share in shares.values()),
        "heaviest": [
            {
                "weight": round(shares[candidate], 3),
                "pretreatment": candidate.view.name,
                "range": [float(f"{end:.6g}") for end in x[candidate.window][[0, -1]]],
                "kernel": candidate.form,
            }
            for candidate in heaviest
            if shares[candidate] >= 0.005
        ],
    }


def _tuning(scored: _Scored, shares: dict[Candidate, float]) -> Tuning:
    errors = np.sqrt(np.square(scored.paths.left_out).mean(axis=2)).min(axis=1)
    names = np.array([candidate.view.name for candidate in scored.candidates])
    weights = np.array(list(shares.values()))
    seen = tuple(dict.fromkeys(names.tolist()))
    chosen = max(seen, key=lambda name: weights[names == name].sum())
    return Tuning("pretreatment", seen, np.array([errors[names == name].min() for name in seen]), chosen)
