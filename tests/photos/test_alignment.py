"""Finding the face in a photograph and cropping it as FFHQ is cropped."""

import bz2
import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

import genrc
from genrc.photos import landmarks
from genrc.photos.alignment import square
from genrc.photos.landmarks import Landmarks


def difference(a, b):
    """In grey levels, over the face."""
    a, b = (np.array(Image.fromarray(x).convert("L").resize((128, 128)), float) for x in (a, b))
    return np.abs(a - b)[32:112, 32:96].mean()


@pytest.fixture(scope="module")
def portrait(portraits):
    return Image.open(portraits[1]).resize((675, 675))


@pytest.fixture(scope="module")
def plain(portraits):
    return genrc.align(portraits[1])


def test_eyes_and_mouth_land_where_the_generator_draws_them(generator, plain):
    def places(pixels):
        points = Landmarks().of(Image.fromarray(pixels), "image")
        return [points[part].mean(axis=0) for part in (range(36, 42), range(42, 48), [48, 54])]

    assert (plain.shape, plain.dtype) == ((1024, 1024, 3), np.uint8)
    average = generator.render(generator.mean_w[None])[0]
    np.testing.assert_allclose(places(plain), places(average), atol=20)


@given(st.floats(-3, 3), st.floats(0.1, 10), st.complex_numbers(max_magnitude=1000))
def test_the_square_follows_the_face(angle, zoom, shift):
    points = np.zeros(68, complex)
    points[36:42], points[42:48], points[48], points[54] = -10, 10, -8 + 30j, 8 + 30j
    turn = zoom * np.exp(1j * angle)
    centre, side = square((points * turn + shift).view(float).reshape(68, 2))
    assert centre == pytest.approx(3j * turn + shift, abs=1e-6)
    assert side == pytest.approx(108 * turn)


def sideways(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


FORMS = {
    "sideways.jpg": sideways,
    "sideways.webp": sideways,
    "grey.png": lambda image, path: image.convert("L").save(path),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path, compress_level=0),
    "cmyk.tif": lambda image, path: image.convert("CMYK").save(path),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path),
    "tilted.jpg": lambda image, path: image.rotate(12, Image.Resampling.BICUBIC).save(path),
    "at the border.jpg": lambda image, path: image.crop((180, 190, 675, 560)).save(path),
    "large.jpg": lambda image, path: image.resize((3000, 3000)).save(path),
    "distant.jpg": lambda image, path: image.crop((-1500, -900, 2100, 1500)).save(path),
}


@pytest.mark.parametrize("name", FORMS)
def test_any_form_of_a_photograph_gives_the_same_crop(name, portrait, plain, tmp_path):
    FORMS[name](portrait, tmp_path / name)
    assert difference(genrc.align(tmp_path / name), plain) < 6


def test_another_person_differs_by_far_more(portraits, plain):
    assert difference(genrc.align(portraits[8]), plain) > 15


def test_what_lies_beyond_the_photograph_is_no_black_wedge(portrait, tmp_path):
    FORMS["at the border.jpg"](portrait, tmp_path / "a.jpg")
    assert genrc.align(tmp_path / "a.jpg")[:40, :40].min() > 100


def test_two_faces_are_refused(portrait, tmp_path):
    Image.fromarray(np.hstack([portrait, portrait])).save(tmp_path / "two.jpg")
    with pytest.raises(genrc.GenrcError, match=r"two\.jpg: 2 faces"):
        genrc.align(tmp_path / "two.jpg")


def test_a_wrong_predictor_is_named(portraits, tmp_path):
    (tmp_path / "p.dat").write_bytes(bz2.compress(b"packed"))
    with pytest.raises(genrc.GenrcError, match=r"p\.dat is not dlib's.*unpack"):
        genrc.align(portraits[0], predictor=tmp_path / "p.dat")


def test_without_debians_copy_the_predictor_is_fetched_once_and_checked(tmp_path, monkeypatch):
    served, packed = tmp_path / "p.bz2", bz2.compress(b"landmarks")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("GENRC_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(landmarks, "DEBIAN_PREDICTOR", tmp_path / "absent")
        url, digest = f"http://127.0.0.1:{server.server_port}/p.bz2", hashlib.sha256(b"landmarks")
        stand_in = replace(
            landmarks.PREDICTOR, url=url, size=len(packed), digest=digest.hexdigest()
        )
        monkeypatch.setattr(landmarks, "PREDICTOR", stand_in)
        find = landmarks.find_predictor.__wrapped__
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(genrc.GenrcError, match=r"404.*unpack it, and save it as .*cache.p$"):
            find()
        served.write_bytes(packed[::-1])
        with pytest.raises(genrc.GenrcError, match="wrong SHA-256"):
            find()
        served.write_bytes(packed)
        find()
        server.shutdown()
    assert find().read_bytes() == b"landmarks"
