"""Recognising an image, and images that look nearly like it, from 100 characters.

A fingerprint is the start of the file's digest, and a perceptual hash: the sign of the mixed second
derivative on a coarse grid. Signs weigh faint texture as much as bright objects, and this
derivative ignores shading and straight borders, so two retinas or two dark micrographs differ.
"""

import base64
import re
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..utils.errors import InputError

GRID, DIGEST_LENGTH = 16, 12
FINGERPRINT = re.compile('[0-9a-f]{12}[0-9A-Za-z+/]{86}==')
# An image that is flat in more of the grid than this is recognised by its digest alone.
MAX_FLAT = 0.75
# Similarities, on a scale from that of unrelated images of the same data (0) to a copy's (1).
NEAR_COPY, NEXT_FRAME = 0.8, 0.35
MAX_UNRELATED = 0.8
# The search sorts the hashes by a few random cells, several times, and compares neighbours.
SORTS, KEY_CELLS, NEIGHBOURS = 24, 30, 3


def fingerprint_of(pixels: np.ndarray, digest: str) -> str:
    """Of (H, W, C) upright values of any type, from a file with this hexadecimal digest."""
    step = max(1, min(pixels.shape[:2]) // 256)
    grey = np.nan_to_num(pixels[::step, ::step].mean(axis=2, dtype=float), posinf=0, neginf=0)
    small = cv2.resize(grey, (GRID + 1, GRID + 1), interpolation=cv2.INTER_AREA)
    slopes = np.diff(np.diff(small, axis=0), axis=1).ravel()
    flat = 0.3 * np.median(abs(slopes)) + 0.02 * abs(slopes).mean() + 1e-6 * abs(small).mean()
    bits = np.packbits([slopes > flat, slopes < -flat])
    return digest[:DIGEST_LENGTH] + base64.b64encode(bits.tobytes()).decode()


def find_copies(fingerprints: Sequence[str], known: Sequence[str]) -> list[int | None]:
    """For each fingerprint, the index in `known` of the same image or of a near copy, if any."""
    found: list[int | None] = [None] * len(fingerprints)
    for index, other in _copies(fingerprints, known):
        found[index] = other
    return found


def alike_pairs(
    fingerprints: Sequence[str], consecutive: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Pairs that link copies, near copies, and those `consecutive` images that look like frames."""
    yield from _copies(fingerprints, fingerprints)
    if consecutive:
        hashes, pairs = _unit_vectors(fingerprints), np.array(consecutive)
        similarity = _similarity(hashes[pairs[:, 0]], hashes[pairs[:, 1]])
        alike = pairs[similarity >= _threshold(hashes, NEXT_FRAME)]
        # Two images may be that alike by chance, but hardly three in a row.
        in_a_row = np.isin(alike[:, 0], alike[:, 1]) | np.isin(alike[:, 1], alike[:, 0])
        yield from alike[in_a_row].tolist()


def _copies(fingerprints: Sequence[str], known: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Identical files come last."""
    if not fingerprints or not known:
        return
    ours, theirs = _unit_vectors(fingerprints), _unit_vectors(known)
    threshold, found = _threshold(theirs, NEAR_COPY), set[tuple[int, int]]()
    # RandomState's stream is frozen across NumPy's releases.
    for cells in np.random.RandomState(0).randint(GRID**2, size=(SORTS, KEY_CELLS)):
        keys, known_keys = ((h[:, cells] > 0) @ 2 ** np.arange(KEY_CELLS) for h in (ours, theirs))
        order = np.argsort(known_keys, kind='stable')
        places = np.searchsorted(known_keys[order], keys)
        for offset in range(-NEIGHBOURS, NEIGHBOURS):
            others = order.take(places + offset, mode='clip')
            [alike] = np.nonzero(_similarity(ours, theirs[others]) >= threshold)
            found.update(zip(alike.tolist(), others[alike].tolist(), strict=True))
    yield from sorted(found)
    digests = {each[:DIGEST_LENGTH]: index for index, each in enumerate(known)}
    for index, each in enumerate(fingerprints):
        if each[:DIGEST_LENGTH] in digests:
            yield index, digests[each[:DIGEST_LENGTH]]


def _unit_vectors(fingerprints: Sequence[str]) -> np.ndarray:
    if wrong := [each for each in fingerprints if not FINGERPRINT.fullmatch(each)]:
        raise InputError(f'{wrong[0][:20]!r} is no fingerprint of an image: use the unedited file.')
    packed = b''.join(base64.b64decode(each[DIGEST_LENGTH:]) for each in fingerprints)
    bits = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, 2, GRID**2)
    signs = np.subtract(bits[:, 0], bits[:, 1], dtype=np.float32)
    signs[(signs == 0).mean(axis=1) > MAX_FLAT] = 0
    return signs / np.linalg.norm(signs, axis=1, keepdims=True).clip(1)


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum('ij,ij->i', first, second)


def _threshold(hashes: np.ndarray, level: float) -> float:
    """Where all images share a backdrop or a layout, related ones must be more alike still."""
    far_apart = _similarity(hashes, np.roll(hashes, len(hashes) // 2, axis=0))
    unrelated = np.clip(np.quantile(far_apart, 0.25), 0, MAX_UNRELATED) if len(hashes) > 3 else 0
    return float(unrelated + level * (1 - unrelated))
