"""A video gives all its frames and an overlay that plays, or else an error."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from mmpca import InputError
from mmpca.cli import main
from mmpca.engine.video import Video
from mmpca.shape import iou

RELEASED = Path(__file__).parents[1] / 'released' / '0.1.0'
SHAPE = np.array(Image.open(RELEASED / 'shape.png'))
MASK = np.array(Image.open(RELEASED / 'expected/plain.png')) > 0
NOISE = np.random.default_rng(0).integers(80, 160, (30, 32, 48, 3), np.uint8)


def predict(*arguments):
    main(['predict', str(RELEASED / 'plain.py'), str(RELEASED / 'plain.pth'), *arguments])


def write_video(name, frames, codec='ffv1', rate=12, times=None, rotation=0):
    options = {'movflags': 'faststart'} if name.endswith('mp4') else {}
    with av.open(name, 'w', options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = dict(ffv1='bgr0', mjpeg='yuvj420p').get(codec, 'yuv420p')
        if rotation:
            stream.set_display_rotation(rotation)
        for time, pixels in zip(times or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format='rgb24')
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(name)


def overlay(name='clip'):
    with av.open(f'predictions/overlays/{name}.mp4') as container:
        return container.streams.video[0].codec_context.name, list(container.decode())


def masks():
    return sorted(Path('predictions/masks').glob('*.png'))


def test_a_video_gives_a_video_and_a_mask_for_each_frame_and_no_stale_one(capsys):
    Path('broken.mp4').write_text('no video')
    for count in (19, 5):
        write_video('clip.avi', [SHAPE * (n % 2) for n in range(count)])
        with pytest.raises(SystemExit, match='1 of 2'):
            predict('clip.avi', 'broken.mp4')
        found = [np.array(Image.open(path)) > 0 for path in masks()]
        assert [iou(mask, MASK) > 0.99 for mask in found] == [n % 2 for n in range(count)]
    assert 'Cannot read a frame of broken.mp4' in capsys.readouterr().err
    codec, frames = overlay()
    assert (codec, frames[0].format.name) == ('h264', 'yuv420p')
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 12)
    change = np.abs(frames[1].to_ndarray(format='rgb24') - SHAPE.astype(int)).mean(2)
    assert change[MASK].mean() > 2 * change[~MASK].mean()


def test_odd_sides_a_fractional_rate_and_pauses_are_kept():
    rate, times = Fraction(119_997, 1000), [0, 1, 2, 60]
    write_video('clip.mkv', [SHAPE[:63, :77]] * 4, rate=rate, times=times)
    predict('clip.mkv')
    codec, frames = overlay()
    assert (codec, frames[0].format.name) == ('vp9', 'yuv420p')
    assert (frames[0].height, frames[0].width) == (63, 77)
    assert [frame.time for frame in frames] == pytest.approx([n / rate for n in times], abs=1e-3)


def test_a_turned_video_is_read_upright():
    video = Video(write_video('a.mov', [np.rot90(SHAPE)], 'libx264', rotation=-90))
    assert np.abs(next(video.frames()) - SHAPE.astype(int)).mean() < 12


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize(
    ('name', 'codec'),
    [('a.mp4', 'libx264'), ('a.mkv', 'libx264'), ('a.avi', 'mjpeg'), ('a.avi', 'ffv1')],
)
def test_a_hole_or_a_cut_is_noticed(name, codec):
    path = write_video(name, NOISE, codec)
    assert len(list(Video(path).frames())) == len(NOISE)
    with av.open(name) as container:
        starts = [packet.pos for packet in container.demux()]
    whole, first, last = path.read_bytes(), starts[12], starts[18]
    for damaged in (
        whole[:first],
        whole[: first + 20],
        whole[:first] + bytes(last - first) + whole[last:],
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match='damaged or cut short'):
            list(Video(path).frames())


def test_a_damaged_video_fails_and_leaves_no_overlay_or_table():
    path = write_video('clip.avi', NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(SystemExit, match='1 of 1'):
        predict('clip.avi', '--outputs', 'overlays', 'objects')
    assert not [*Path().rglob('*.mp4'), *Path().rglob('*.csv')]


def test_a_full_disk_leaves_no_broken_video():
    resource = pytest.importorskip('resource')
    write_video('clip.avi', np.tile(NOISE[:12], (1, 4, 4, 1)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match='too large'):
            patch.setattr('sys.stderr', io.StringIO())  # pytest captures it in a file
            predict('clip.avi', '--outputs', 'overlays')
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(Path().rglob('*.mp4'))


def test_frames_get_each_output_that_is_asked_for():
    write_video('clip.avi', [SHAPE] * 2)
    predict('clip.avi', '--outputs', 'labelme', 'cutouts')
    written = sorted(path.as_posix() for path in Path('predictions').glob('*/*1.*'))
    names = 'cutouts/clip_000001.png', 'labelme/clip_000001.json', 'labelme/clip_000001.png'
    assert written == [f'predictions/{name}' for name in names]
