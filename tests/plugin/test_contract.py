"""What an enhancer may declare, and how the framework meets it."""

import hashlib
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import ExifTags, Image

import uieplug
from tests.support import cli, pixels_of, psnr, run, save, scene
from uieplug.errors import FileError, PluginError
from uieplug.pipeline.networks.tiles import in_tiles
from uieplug.plugin import EnhancerSpec, Preset, Weights
from uieplug.testing import check_enhancer


def test_a_numpy_enhancer_sees_one_picture(add_plugin):
    def swap(picture):
        assert (picture.shape, picture.dtype) == ((64, 96, 3), np.float32)
        return picture[..., ::-1]

    add_plugin(EnhancerSpec("swap", "", lambda: swap, arrays="numpy"))
    assert np.array_equal(uieplug.enhance(scene(), "swap"), scene()[..., ::-1])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda p: p[..., 0], "returned shape"),
        (lambda p: p > 0, "bool, not a float array"),
        (lambda p: np.multiply(p, 0.5, out=p), "changed its input"),
    ],
)
def test_a_faulty_numpy_enhancer(function, cause):
    with pytest.raises(AssertionError, match=cause):
        check_enhancer(EnhancerSpec("faulty", "", lambda: function, arrays="numpy"))


def test_the_classic_methods_need_no_torch(tmp_path):
    np.save(tmp_path / "in.npy", scene())
    code = """import sys, numpy, uieplug
for name in "udcp", "ibla", "gdcp", "wb", "fusion", "mlle":
    picture = numpy.load("in.npy") / 255
    assert abs(uieplug.enhance(picture, name) - picture).max() > 0.05
assert "torch" not in sys.modules"""
    run(sys.executable, "-c", code, cwd=tmp_path)


def test_short_sides_are_padded_to_the_least_and_then_to_the_multiple(add_plugin):
    seen = []

    def negative(x):
        seen.append(x.shape[2:])
        return 1 - x

    add_plugin(EnhancerSpec("deep", "", lambda: negative, min_size=70, size_multiple=8))
    assert np.array_equal(uieplug.enhance(scene(90, 5), "deep"), 255 - scene(90, 5))
    assert seen == [(72, 96)]


def test_needs_are_read_once(add_plugin):
    class Late:
        size_multiple = 5

        def __call__(self, batch):
            assert batch.shape[2:] == (70, 100)
            self.size_multiple = 7
            return batch

    add_plugin(EnhancerSpec("late", "", Late, size_multiple=2))
    enhance = uieplug.load("late")
    assert enhance(scene()).shape == enhance(scene()).shape and enhance.method.size_multiple == 10


@pytest.mark.parametrize("size", [(129, 128), (300, 7), (240, 241), (353, 500)])
def test_tiles_leave_a_local_network_as_it_is(add_plugin, size):
    sides = []

    def local(x):
        sides.extend(x.shape[2:])
        return F.avg_pool2d(F.interpolate(F.avg_pool2d(x, 2), scale_factor=2), 7, 1, 3)

    add_plugin(
        EnhancerSpec("whole", "", lambda: local, size_multiple=2),
        EnhancerSpec("tiled", "", lambda: local, size_multiple=2, tile=128),
    )
    picture = scene(*size) / np.float32(255)
    tiled = uieplug.enhance(picture, "tiled")
    assert max(sides) == 128
    np.testing.assert_allclose(tiled, uieplug.enhance(picture, "whole"), atol=1e-6)


@pytest.mark.parametrize(("multiple", "scale"), [(1, 1), (16, 2), (48, 3), (100, 1)])
def test_tiles_are_blended_and_their_shares_add_up(multiple, scale):
    def level(part):
        return np.full((3, part.shape[1] * scale, part.shape[2] * scale), part.mean(), np.float32)

    slope = np.broadcast_to(np.linspace(0, 1, 700, dtype=np.float32), (3, 300, 700))
    np.testing.assert_allclose(in_tiles(level, slope * 0 + 1, 256, multiple, scale), 1, atol=1e-6)
    assert np.abs(np.diff(in_tiles(level, slope, 256, multiple, scale))).max() < 0.03


@pytest.mark.parametrize(
    "facts", [{"arrays": "jax"}, {"scale": 0}, {"scale": 1.5}, {"tile": 64, "min_size": 128}]
)
def test_absurd_needs_are_refused(facts):
    with pytest.raises(ValueError, match=next(iter(facts))):
        EnhancerSpec("absurd", "", list, **facts)


def test_a_result_of_an_undeclared_size_is_refused(add_plugin):
    add_plugin(EnhancerSpec("same", "", torch.nn.Identity, scale=2))
    with pytest.raises(PluginError, match="its scale is 2"):
        uieplug.enhance(scene(), "same")


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.body)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, b"0.5"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def gain(server, add_plugin):
    def from_file(path):
        return lambda x: float(path.read_text()) * x

    weights = Weights(
        url=f"http://127.0.0.1:{server.server_port}/gain.txt?key=secret",
        sha256=hashlib.sha256(b"0.5").hexdigest(),
        licence="MIT",
    )
    presets = {"half": Preset(weights=weights)}
    add_plugin(EnhancerSpec("gain", "", torch.nn.Identity, from_file=from_file, presets=presets))
    return lambda: uieplug.load("gain")(np.full((2, 2, 3), 200, np.uint8))[0, 0, 0]


def test_weights_are_downloaded_once_and_again_if_damaged(server, gain, tmp_path):
    check_enhancer("gain")
    assert server.requests == 0
    assert (gain(), gain(), server.requests) == (100, 100, 1)
    next(tmp_path.glob("uieplug/**/weights/*.txt")).write_text("0.1")
    assert (gain(), server.requests) == (100, 2)


@pytest.mark.parametrize(
    ("reply", "cause"), [({"body": b"0.9"}, "has the SHA-256"), ({"status": 404}, "404.*--weights")]
)
def test_a_wrong_download_is_neither_used_nor_kept(server, gain, tmp_path, reply, cause):
    vars(server).update(reply)
    with pytest.raises(FileError, match=cause) as caught:
        gain()
    assert "secret" not in str(caught.value)
    assert {path.suffix for path in tmp_path.glob("uieplug/**/weights/*")} <= {".lock"}


@pytest.fixture
def doubler(add_plugin):
    def network(x):
        return F.interpolate(1 - x, scale_factor=2)

    add_plugin(EnhancerSpec("double", "", lambda: network, scale=2, size_multiple=5, tile=40))
    check_enhancer("double")
    return (255 - scene()).repeat(2, 0).repeat(2, 1)


def test_an_enlarged_result_is_the_methods_own(doubler):
    enhance, picture = uieplug.load("double"), scene()
    assert np.array_equal(enhance(picture), doubler)
    assert np.array_equal(enhance.estimate(picture).apply(picture), doubler)
    np.testing.assert_allclose(enhance(picture / 255), doubler / 255, atol=1e-6)
    plain = cv2.resize(picture, (192, 128), interpolation=cv2.INTER_CUBIC)
    assert np.array_equal(enhance(picture, strength=0), plain)
    assert psnr(uieplug.enhance(picture, "double", resolution=48), 255 - plain) > 25
    # As for a clip.
    assert np.array_equal(
        enhance.estimate_from(enhance.preview(picture)).apply(picture), 255 - picture
    )


def test_an_enlarged_photo_keeps_its_alpha_and_tags(doubler, tmp_path):
    exif, alpha = Image.Exif(), np.arange(1, 97, dtype=np.uint8) * np.ones((64, 1), np.uint8)
    exif[ExifTags.Base.Make] = "Maker"
    save(tmp_path / "in/a.png", np.dstack([scene(), alpha]), exif=exif)
    cli("enhance", tmp_path / "in", "-o", tmp_path / "out", "--method", "double", "--compare")
    result = pixels_of(tmp_path / "out/a.png")
    assert np.array_equal(result[..., :3], doubler) and np.array_equal(result[::2, 1::2, 3], alpha)
    assert Image.open(tmp_path / "out/a.png").getexif()[ExifTags.Base.Make] == "Maker"
