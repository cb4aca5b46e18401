"""Reading and writing videos with PyAV."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.logging
import numpy as np

from ..datasets.images import check_size
from ..utils.errors import InputError

USUAL_RATE = Fraction(25)
TIME_BASE = Fraction(1, 90_000)
# FFmpeg's number for the matrix that it converts RGB with. Untagged, browsers would guess.
BT601 = 6
ENCODER_OPTIONS = {
    'libx264': {'preset': 'veryfast'},
    'libvpx-vp9': {'deadline': 'realtime', 'cpu-used': '8', 'crf': '30'},
}


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._times: deque[int] = deque()
        try:
            with self._open() as container:
                stream = container.streams.video[0]
                rate = stream.average_rate or stream.guessed_rate or USUAL_RATE
                self.rate = Fraction(rate.numerator, rate.denominator)  # PyAV has a type of its own
                self.pixel_aspect = stream.sample_aspect_ratio or Fraction(1)
                seconds = (container.duration or 0) / av.time_base
                self.expected_frames = stream.frames or round(seconds * self.rate)
        except (av.FFmpegError, IndexError):
            raise InputError(
                f'Cannot read a frame of {path}: it holds no video, or was cut short. Copy it '
                'again from its source.'
            ) from None

    def frames(self) -> Iterator[np.ndarray]:
        """Upright and RGB. If any is missing or damaged, they end in an `InputError`."""
        count, first, time = 0, 0.0, -1
        with contextlib.suppress(av.FFmpegError, EOFError):
            for frame in self._decoded():
                check_size((frame.height, frame.width), self.path)
                seconds = float(count / self.rate) if frame.time is None else frame.time
                first = first if count else seconds
                time = max(time + 1, round((seconds - first) / TIME_BASE))
                self._times.append(time)
                turns = round(frame.rotation / 90)
                if not count and turns % 2:
                    self.pixel_aspect = 1 / self.pixel_aspect
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format='rgb24'), turns))
                count += 1
            if count:
                return
        raise InputError(
            f'{self.path} is damaged or cut short, and only {count} frames could be read: copy it '
            'again from its source, or keep what is left with `ffmpeg -i DAMAGED NEW.mp4`.'
        )

    @contextlib.contextmanager
    def writer(self, path: Path) -> Iterator[Callable[[np.ndarray], None]]:
        """A function that adds an RGB picture to an MP4, at the time of its frame."""
        with av.open(str(path.absolute()), 'w', options={'movflags': 'faststart'}) as container:

            def add(picture: np.ndarray) -> None:
                if not container.streams:
                    _add_stream(container, self, picture.shape[:2])
                frame = av.VideoFrame.from_ndarray(picture, format='rgb24')
                frame.pts, frame.time_base = self._times.popleft(), TIME_BASE
                container.mux(container.streams.video[0].encode(frame))

            yield add
            container.mux(container.streams.video[0].encode())

    def _open(self) -> av.container.InputContainer:
        # A playlist under a video's name must not reach the network.
        return av.open(str(self.path.absolute()), options={'protocol_whitelist': 'file'})

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Raises `EOFError` for the damage that FFmpeg itself passes over."""
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {'err_detect': 'explode'}
            indexed, packets = len(stream.index_entries), container.demux(stream)
            count, position, longest_step = 0, 0, 1
            while (packet := _next_packet(packets, container.format.name)) is not None:
                if packet.size:
                    longest_step = max(longest_step, (packet.dts or 0) - position)
                    count, position = count + 1, packet.dts or 0
                yield from packet.decode()
            # An AVI file's index is at its end, but its header has its length.
            lacks_end = (
                container.format.name == 'avi' and stream.frames > position + 2 * longest_step
            )
            if count < indexed or lacks_end:
                raise EOFError


def _next_packet(packets: Iterator[av.Packet], demuxer: str) -> av.Packet | None:
    """Matroska's demuxer tells of damage only in FFmpeg's log."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            packet = next(packets, None)
    finally:
        av.logging.set_level(level)
    if any(source == demuxer for _, source, _ in errors) or (
        packet is not None and packet.is_corrupt
    ):
        raise EOFError
    return packet


def _add_stream(
    container: av.container.OutputContainer, like: Video, size: tuple[int, ...]
) -> av.VideoStream:
    height, width = size
    # The H.264 that browsers play needs even sides.
    codec = 'libvpx-vp9' if height % 2 or width % 2 else 'libx264'
    stream = container.add_stream(codec, like.rate.limit_denominator(1001), ENCODER_OPTIONS[codec])
    assert isinstance(stream, av.VideoStream)
    stream.height, stream.width, stream.pix_fmt = height, width, 'yuv420p'
    settings = stream.codec_context
    settings.time_base, settings.colorspace = TIME_BASE, BT601
    settings.sample_aspect_ratio = like.pixel_aspect
    return stream
