"""Filling a benchmark's bins from test scenes, and tuning its untrained rows on training scenes."""

import hashlib
import itertools
from collections.abc import Sequence

import numpy as np

from ...baselines.morphology import Cleanup, score_cleanups
from ...denoising.scenes import aligned_scene
from ...noise import NOISES, Scene, corrupt
from ...shape import iou
from ...utils.progress import progress
from .benchmark_set import BINS, CLEAN, SETTINGS, Case, Setting

BIN_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9)
# A noise gives up on its short bins after this many tries for each place in all five.
TRIES_PER_PLACE = 4
STRONGEST = 0.6
TUNING_PER_BIN = 12


def build_setting(
    name: str,
    test: Sequence[Scene],
    train: Sequence[Scene],
    noises: Sequence[str],
    per_bin: int,
    seed: int,
) -> Setting:
    mean_shape = None
    if name == 'aligned':
        test, train = list(map(aligned_scene, test)), list(map(aligned_scene, train))
        mean_shape = sum(scene.mask.astype(int) for scene in train) > np.array(len(train) / 2)
    shapes = [scene.mask for scene in test]
    cases, tuned = [], {}
    for noise in progress(noises, f'Making {name} noise', len(noises)):
        # A stream for each, so that one noise is the same whichever others are asked for.
        stream = [seed, SETTINGS.index(name), list(NOISES).index(noise)]
        cases += fill_bins(test, noise, per_bin, np.random.default_rng([*stream, 0]))
        tuning = fill_bins(train, noise, TUNING_PER_BIN, np.random.default_rng([*stream, 1]))
        samples = Setting(name, [scene.mask for scene in train], tuning, {}, None)
        tuned[noise] = score_cleanups((samples.noisy(c), samples.shapes[c.shape]) for c in tuning)
    cases += [Case(CLEAN, len(BINS) - 1, i, i, np.packbits(s)) for i, s in enumerate(shapes)]
    # For an input whose noise the training split lacks: the best over all that it has.
    known = [scores for scores in tuned.values() if scores] or [{Cleanup(): 0.0}]
    overall = {cleanup: sum(scores[cleanup] for scores in known) for cleanup in known[0]}
    cleanups = {noise: _best(tuned.get(noise) or overall) for noise in (*noises, CLEAN)}
    return Setting(name, shapes, cases, cleanups, mean_shape)


def fill_bins(
    scenes: Sequence[Scene], noise: str, per_bin: int, rng: np.random.Generator
) -> list[Case]:
    """Up to `per_bin` different noisy masks in each bin. The scenes take turns."""
    usable = [i for i in rng.permutation(len(scenes)).tolist() if scenes[i].allows(noise)]
    tries = max(TRIES_PER_PLACE * len(BINS) * per_bin, len(usable))
    cases, counts, seen = [], [0] * len(BINS), set()
    for index in itertools.islice(itertools.cycle(usable), tries):
        scene = scenes[index]
        noisy = corrupt(scene, noise, rng.uniform(0, STRONGEST), rng=rng)
        overlap, bits = iou(noisy, scene.mask), np.packbits(noisy)
        which = int(np.searchsorted(BIN_EDGES, overlap, side='right')) - 1
        key = (index, hashlib.sha256(bits.data).digest())
        if which >= 0 and overlap < 1 and counts[which] < per_bin and key not in seen:
            seen.add(key)
            cases.append(Case(noise, which, counts[which], index, bits))
            counts[which] += 1
            if min(counts) == per_bin:
                break
    return cases


def _best(scores: dict[Cleanup, float]) -> Cleanup:
    return max(scores, key=scores.__getitem__)
