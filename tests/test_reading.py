"""Every kind of video and still gives the right picture, number and time."""

import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest
from footage import HEIGHT, WIDTH, number_in, scene, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fincount import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.types import Unread
from fincount.media.context import median, plan_windows, read_frames
from fincount.media.files import open_source
from fincount.media.source import Timeline

B_FRAMES = {"bf": "3", "g": "25"}
VIDEOS = {
    "gopro.mp4": {},
    "b_frames.mp4": {"options": B_FRAMES},
    "open_gop.mp4": {"options": B_FRAMES | {"x264-params": "open-gop=1:b-adapt=0"}},
    "open_gop.mts": {"options": B_FRAMES | {"x264-params": "open-gop=1:b-adapt=0"}},
    "hevc_open_gop.mp4": {"codec": "libx265", "options": {"g": "25"}},
    "hevc.MOV": {"codec": "libx265"},
    "ten_bit.mkv": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "b_frames.mkv": {"options": B_FRAMES},
    "b_frames.mts": {"options": B_FRAMES},
    "interlaced.MTS": {"options": {"flags": "+ildct+ilme"}},
    "h264_b_frames.avi": {"options": B_FRAMES},
    "xvid_b_frames.avi": {"codec": "mpeg4", "options": {"bf": "2", "qmax": "4"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "reef.flv": {"codec": "flv"},
    "late_start.mkv": {"stamps": range(900, 990)},
    "late_start.mts": {"stamps": range(9000, 9090), "options": B_FRAMES},
    "no_extension": {"format": "mp4"},
}


@pytest.mark.parametrize("name", VIDEOS)
def test_any_frame_can_be_read_by_its_number(tmp_path, name):
    video = open_source(write_video(tmp_path / name, [1] * 90, **VIDEOS[name]))
    assert video.timeline.times_s == pytest.approx(np.arange(90) / 30, abs=0.002)
    assert video.timeline.duration_s == pytest.approx(3, abs=0.01)
    assert not video.timeline.damage
    whole = list(video.read(range(90), View()))
    assert [number_in(picture.pixels) for picture in whole] == list(range(90))
    for frames in [video.timeline.sample(3).tolist(), [89], [23], [24, 49, 50, 74]]:
        for frame, picture in zip(frames, video.read(frames, View()), strict=True):
            assert np.array_equal(picture.pixels, whole[frame].pixels)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts", "a.avi", "a.flv"])
def test_seeking_far_into_a_large_file_finds_the_frame(tmp_path, name):
    def grainy(image):
        image[:96] = np.random.default_rng(image.sum()).integers(150, size=(96, WIDTH, 1))
        return image

    path = write_video(tmp_path / name, [0] * 200, options={"crf": "5"}, change=grainy)
    assert path.stat().st_size > 3e6
    assert [number_in(p.pixels) for p in open_source(path).read([95, 193], View())] == [95, 193]


@pytest.mark.parametrize("gop", [8, 10])
def test_a_gopro_file_needs_only_its_keyframes(tmp_path, gop):
    path = write_video(
        tmp_path / "a.mp4", [0] * 305, Fraction(30000, 1001), options={"g": str(gop)}
    )
    samples = open_source(path).timeline.sample(3)
    assert len(samples) == 31
    assert not (samples % gop).any()


def test_variable_frame_rate_is_sampled_by_time(tmp_path):
    stamps = [*range(60), *range(60, 120, 5)]
    video = open_source(
        write_video(tmp_path / "a.mkv", [0] * 72, stamps=stamps, options={"g": "99"})
    )
    assert video.timeline.sample(1).tolist() == [0, 30, 60, 66]


def test_frames_with_the_same_stamp_keep_their_own_numbers(tmp_path):
    plain = write_video(tmp_path / "a.mkv", [0] * 30)
    with av.open(str(plain)) as source, av.open(str(tmp_path / "b.mkv"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for i, packet in enumerate(p for p in source.demux() if p.size):
            packet.pts = packet.dts = i // 2 * 66
            packet.stream = stream
            target.mux(packet)
    pictures = open_source(tmp_path / "b.mkv").read([4, 5, 21], View())
    assert [number_in(picture.pixels) for picture in pictures] == [4, 5, 21]


def test_size_and_pixel_format_may_change_mid_file(tmp_path):
    first = write_video(tmp_path / "a.mts", [0] * 30)
    doubled = {"change": lambda image: image.repeat(2, 0).repeat(2, 1), "pix_fmt": "yuv444p"}
    second = write_video(tmp_path / "b.mts", [0] * 30, first_number=30, **doubled)
    (tmp_path / "joined.mts").write_bytes(first.read_bytes() + second.read_bytes())
    video = open_source(tmp_path / "joined.mts")
    view = View(Sizing(max_pixels=WIDTH * HEIGHT))
    pictures = [
        frame.picture for frame in read_frames(video, plan_windows(video.timeline, 3), view)
    ]
    assert [number_in(picture.pixels) for picture in pictures] == [0, 10, 20, 30, 40, 50]
    assert [picture.placement.scale_xy[0] for picture in pictures] == [1, 1, 1, 2, 2, 2]
    assert video.timeline.duration_s == pytest.approx(2)


def test_a_longer_sound_track_is_not_damage(tmp_path):
    def add_sound(container, stream):
        sound = container.add_stream("mp2", 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 3 * 48000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux([*sound.encode(frame), *sound.encode()])

    video = open_source(write_video(tmp_path / "a.mkv", [0] * 30, prepare=add_sound))
    assert not video.timeline.damage
    assert number_in(next(video.read([20], View())).pixels) == 20


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotated_video_is_upright(tmp_path, turns):
    path = write_video(
        tmp_path / "a.mp4",
        [3] * 6,
        change=lambda image: np.rot90(image, -turns),
        prepare=lambda _, stream: stream.set_display_rotation(90 * turns),
    )
    (picture,) = open_source(path).read([5], View())
    assert np.abs(picture.pixels.astype(int) - scene(3, 5)).mean() < 3


def test_the_fields_of_interlaced_video_are_blended(tmp_path):
    def combed(image):
        image[::2], image[1::2] = 0, 200
        return image

    options = {"flags": "+ildct+ilme", "crf": "4"}
    path = write_video(tmp_path / "a.mts", [0] * 6, options=options, change=combed)
    (picture,) = open_source(path).read([0], View(Sizing(max_pixels=WIDTH * HEIGHT // 4)))
    assert np.abs(picture.pixels[4:-4].astype(int) - 100).max() < 10


def test_an_undated_video_has_no_clock(tmp_path):
    path = write_video(tmp_path / "a.wmv", [0] * 6, codec="wmv2")
    assert open_source(path).timeline.started_at is None


def test_narrow_pixels_are_stretched(tmp_path):
    def widen(container, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_video(
        tmp_path / "a.mp4", [3] * 6, change=lambda image: image[:, ::2], prepare=widen
    )
    (picture,) = open_source(path).read([5], View())
    assert picture.pixels.shape == (HEIGHT, WIDTH, 3)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.PNG", scene(3)),
        ("grey.tif", scene(3)[..., 0]),
        ("sixteen.png", scene(3)[..., 0].astype(np.uint16) * 257),
        ("twelve.tiff", scene(3)[..., 0].astype(np.uint16) * 16),
        ("float.tif", scene(3)[..., 0].astype(np.float32) / 255),
        ("alpha.png", np.dstack([scene(3), np.full((HEIGHT, WIDTH), 255, np.uint8)])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_stills_of_any_depth_look_the_same(tmp_path, name, image):
    Image.fromarray(image).save(tmp_path / name)
    (picture,) = open_source(tmp_path / name).read([0], View())
    assert np.abs(np.atleast_3d(picture.pixels).astype(int) - scene(3)).max() <= 1


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
def test_exif_orientation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scene(3))).save(tmp_path / f"a.{suffix}", exif=exif)
    view = View(Sizing(max_pixels=WIDTH * HEIGHT // 4))
    (picture,) = open_source(tmp_path / f"a.{suffix}").read([0], view)
    assert np.abs(picture.pixels.astype(int) - scene(3)[::2, ::2]).mean() < 3
    assert picture.placement.scale_xy == (2, 2)


def test_a_decompression_bomb_is_refused_from_its_header(tmp_path):
    png = bytearray(write_still(tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    (picture,) = open_source(tmp_path / "a.png").read([0], View())
    assert picture == Unread(0, "the picture has more than 170,000,000 pixels")


def test_a_playlist_cannot_pull_in_other_files(tmp_path):
    write_video(tmp_path / "other.mts", [0] * 10)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mts\n")
    with pytest.raises(InputError, match="not a video"):
        open_source(tmp_path / "a.mp4")


def test_context_does_not_depend_on_which_frames_are_asked_for(tmp_path):
    video = open_source(write_video(tmp_path / "a.mp4", np.arange(300) % 5, rate=6))
    surveyed = list(read_frames(video, plan_windows(video.timeline, 3), View()))
    assert len({frame.background.tobytes() for frame in surveyed}) == 2
    for expected in (surveyed[i] for i in (1, 59, 60, 148)):
        alone = plan_windows(video.timeline, 3, np.array([expected.picture.number]))
        (frame,) = read_frames(video, alone, View())
        assert np.array_equal(frame.background, expected.background)
        assert frame.previous.number == expected.previous.number == frame.picture.number - 2
        assert frame.following.number == expected.following.number


@given(st.integers(1, 12), st.integers(0, 999))
def test_median_agrees_with_numpy(count, seed):
    stack = np.random.default_rng(seed).integers(256, size=(count, 5, 4), dtype=np.uint8)
    assert np.array_equal(median(list(stack)), np.quantile(stack, 0.5, 0, method="lower"))


@given(st.integers(1, 400), st.floats(1, 60), st.floats(0.2, 12), st.integers(1, 40))
def test_samples_keep_the_rate_and_account_for_all_the_time(frames, rate, fps, gop):
    timeline = Timeline(np.arange(frames) / rate, frames / rate, np.arange(frames) % gop == 0)
    samples = timeline.sample(fps)
    assert (np.diff(samples) > 0).all()
    assert len(samples) == pytest.approx(frames / rate * min(fps, rate), rel=0.11, abs=1.01)
    assert timeline.spans_s(samples).sum() == pytest.approx(timeline.duration_s)


@given(
    st.tuples(st.integers(50, 4000), st.integers(50, 4000)), st.integers(10**4, 10**6), st.data()
)
def test_a_region_maps_back_to_its_own_pixels(size, pixels, data):
    x, y = (data.draw(st.integers(0, side - 20)) for side in size)
    layout = View(Sizing(pixels, pixels), (x, y, 20, 20)).layout(size)
    extent = layout.columns.stop - layout.columns.start, layout.rows.stop - layout.rows.start
    corners = layout.placement.to_source(np.array([(0, 0), extent], float))
    slack = 2.5 * max(layout.placement.scale_xy)
    assert corners == pytest.approx(np.array([(x, y), (x + 20, y + 20)]), abs=slack)


@pytest.mark.parametrize("device", ["cuda", "directml", "coreml"])
def test_video_is_read_whether_or_not_a_device_can_decode_it(tmp_path, device):
    video = open_source(write_video(tmp_path / "a.mp4", [0] * 30))
    pictures = video.read([0, 13, 29], View(device=device))
    assert [number_in(picture.pixels) for picture in pictures] == [0, 13, 29]


@pytest.mark.parametrize(("width", "drawn"), [(1920, 960), (1600, 1024), (2560, 1024)])
def test_a_jpeg_for_a_closer_look_may_keep_the_size_that_decodes_fastest(tmp_path, width, drawn):
    Image.new("RGB", (width, width * 9 // 16)).save(tmp_path / "a.jpg")
    view = View(Sizing(max_pixels=512 * 288), zoom=2)
    (picture,) = open_source(tmp_path / "a.jpg").read([0], view)
    assert picture.pixels.shape[1] == drawn
    assert picture.placement.zoom == pytest.approx(drawn / 512)
    assert picture.placement.scale_xy == pytest.approx((width / drawn,) * 2)
