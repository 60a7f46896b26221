"""Every kind of footage on a card is counted, or named."""

import shutil
import struct

import av
import cv2
import numpy as np
import pytest
from footage import number_in, scene, seconds, write_still, write_video
from PIL import Image

from fincount.core.geometry import View
from fincount.media.files import open_source
from fincount.media.stills import read_still


def by_name(results, column="maxn"):
    return results.recordings.set_index("recording")[column].to_dict()


def write_dav(path, fish):
    """A Dahua recorder's file: each H.264 frame between a header with its time and a trailer."""
    stream = write_video(path.with_suffix(".h264"), fish, 25, options={"x264-params": "aud=1"})
    delimiter = b"\0\0\0\1\x09"
    with path.open("wb") as file:
        for n, unit in enumerate(stream.read_bytes().split(delimiter)[1:]):
            body = bytes([0x80, 0, 32, 16, 0x81, 0, 8, 25]) + delimiter + unit
            date, size = 24 << 26 | 3 << 22 | 2 << 17 | n // 25, len(body) + 32
            kind = 0xFC if n % 10 else 0xFD
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, n, size, date, 40 * n, 8))
            file.write(body + struct.pack("<4sI", b"dhav", size))
    stream.unlink()


def test_less_usual_files_are_counted_and_previews_are_not(footage, survey, caplog):
    fish = seconds(2, 2, rate=25)
    write_video(footage / "cam.3gp", fish, 25)
    write_video(footage / "pi.h264", fish, 25, options={"bf": "2"})
    write_video(footage / "MOV001.MOD", fish, 25, "mpeg2video", format="vob")
    for name in ["VID_001.insv", "export.dat", "proxy/cam.mp4", "cam_proxy.mov", "GL010001.LRV"]:
        write_video(footage / name, fish, 25, format="mp4")
    write_dav(footage / "ladder.dav", fish)
    for name in ["photos/a.jfif", "photos/a.dng", "M4ROOT/THMBNL/C0001T01.JPG", "GH010001.THM"]:
        write_still(footage / name, 2, format="JPEG")
    (footage / "notes.txt").write_text("calm")
    (footage / "dive.xyz").write_bytes(bytes(100))
    results = survey(footage)
    names = ["cam.3gp", "export.dat", "ladder.dav", "MOV001.MOD", "photos", "pi.h264"]
    assert by_name(results) == dict.fromkeys([*names, "VID_001.insv"], 2)
    assert set(results.recordings["status"]) == {"ok"}
    assert by_name(results, "duration_s")["pi.h264"] == pytest.approx(2)
    assert "no clock" in by_name(results, "message")["pi.h264"]
    assert "no known kind of footage: dive.xyz" in caplog.text
    assert "copies of other footage: cam_proxy.mov, photos/a.dng, proxy/cam.mp4" in caplog.text


def test_footage_that_cannot_be_decoded_fails_under_its_name(footage, survey):
    write_still(footage / "a.jpg", 1)
    write_still(footage / "b.CR2", 1, format="TIFF")
    (footage / "c.braw").write_bytes(bytes(100))
    results = survey(footage)
    assert by_name(results, "status") == {"c.braw": "failed", "footage": "partial"}
    assert "b.CR2: .cr2 files are not read" in by_name(results, "message")["footage"]


def test_a_bare_stream_gives_its_frames_in_order(tmp_path):
    source = open_source(write_video(tmp_path / "a.h264", [0] * 40, options={"bf": "2"}))
    wanted = [0, 7, 18, 39]
    assert [number_in(picture.pixels) for picture in source.read(wanted, View())] == wanted


def test_both_tracks_of_a_360_camera_are_counted(footage, survey):
    with av.open(footage / "GS010001.360", "w", format="mp4") as container:
        streams = [container.add_stream("libx264", 10) for _ in range(2)]
        for stream in streams:
            stream.cctx.height, stream.cctx.width = scene().shape[:2]
        for stream, fish in zip(streams, (1, 3), strict=True):
            for _ in range(10):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(fish), "rgb24")))
            container.mux(stream.encode())
    shutil.copy(footage / "GS010001.360", footage / "two.mp4")
    results = survey(footage)
    assert by_name(results)["GS010001.360"] == 4
    assert by_name(results, "status") == {"GS010001.360": "ok", "two.mp4": "partial"}
    assert "only one of its 2 video tracks" in by_name(results, "message")["two.mp4"]


@pytest.mark.parametrize("suffix", ["tif", "png", "ppm"])
@pytest.mark.parametrize("factor", [4, 16, 257])
def test_deep_colour_gives_the_picture_of_8_bits(tmp_path, suffix, factor):
    rgb = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    cv2.imwrite(tmp_path / f"a.{suffix}", rgb[..., ::-1].astype(np.uint16) * factor)
    assert (read_still(tmp_path / f"a.{suffix}", View()).pixels == rgb).all()


def test_a_tiled_heic_is_read_whole(data):
    heic, jpeg = (
        read_still(data.parent / "cases" / name, View()).pixels.astype(int)
        for name in ("tiled.HEIC", "tiled.jpg")
    )
    assert np.abs(heic - jpeg).mean() < 4


def test_the_pages_of_a_tiff_that_are_not_read_are_named(footage, survey):
    write_still(footage / "a.tif", 1, save_all=True, append_images=[Image.fromarray(scene(2))])
    assert "only the first page of a.tif" in survey(footage).recordings["message"][0]
