"""Reading and writing videos with OpenCV."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..datasets.images import swap_red_and_blue
from ..utils.errors import InputError

VIDEO_SUFFIXES = ('.avi', '.m4v', '.mkv', '.mov', '.mp4', '.webm')
USUAL_RATE = 25


class Video:
    def __init__(self, path: Path) -> None:
        self.path, self._capture = path, cv2.VideoCapture(str(path.absolute()))
        has_frame, self._first = self._capture.read()
        if not has_frame:
            raise InputError(f'Cannot read a frame of {path}: convert it to MP4, or remove it.')
        self.rate = self._capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE
        # Some containers only estimate it.
        self.expected_frames = max(1, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))

    def frames(self) -> Iterator[np.ndarray]:
        """Upright and RGB."""
        has_frame, frame = True, self._first
        while has_frame:
            yield swap_red_and_blue(frame)
            has_frame, frame = self._capture.read()
        self._capture.release()

    @contextlib.contextmanager
    def writer(self, path: Path) -> Iterator[Callable[[np.ndarray], object]]:
        """A function that adds an RGB frame to an MP4 of this video's size and rate."""
        size = self._first.shape[1::-1]
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*'mp4v'), self.rate, size)
        if not writer.isOpened():
            raise InputError(f'OpenCV cannot write a video like {self.path}: use --outputs masks.')
        try:
            yield lambda frame: writer.write(swap_red_and_blue(frame))
        finally:
            writer.release()
