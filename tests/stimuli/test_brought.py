"""Latents and images that the researcher brings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

import genrc
from genrc.core.files import file_stem
from genrc.stimuli.latent_files import read_latents
from genrc.study.folder import StudyFolder

IDS = ["007", "1e5", "NA", "é b"]
LATENTS = np.arange(12).reshape(4, 3) / 8


def as_npz(folder):
    np.savez(folder / "l.npz", ids=IDS, latents=LATENTS)
    return folder / "l.npz", None


def as_npy(folder):
    np.save(folder / "l.npy", LATENTS[:, None])
    (folder / "ids.txt").write_text("\r\n".join(["ID", *IDS, ""]), encoding="utf-8-sig")
    return folder / "l.npy", folder / "ids.txt"


def as_folder(folder):
    for name, latent in zip(IDS, LATENTS, strict=True):
        np.save(folder / f"{name}.npy", latent[None])
    return folder, None


def as_table(folder):
    table = pd.DataFrame(LATENTS, index=pd.Index(IDS, name="Id"))
    table.iloc[::-1].to_csv(folder / "l.csv", sep=";", decimal=",")
    return folder / "l.csv", None


@pytest.mark.parametrize("form", [as_npz, as_npy, as_folder, as_table])
def test_every_form_gives_the_same_set(tmp_path, form):
    stimuli = read_latents(*form(tmp_path))
    np.testing.assert_array_equal(stimuli.latents[stimuli.rows(IDS)], LATENTS)
    assert stimuli.digest == genrc.StimulusSet(IDS, LATENTS).digest


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": IDS[:3], "latents": LATENTS}, "3 ids for 4 latents"),
        ({"ids": ["a", "b", "a", "c"], "latents": LATENTS}, "repeat: 'a'"),
        ({"ids": np.array(IDS, dtype=object), "latents": LATENTS}, "Python objects"),
        ({"ids": IDS, "latents": LATENTS * [[1], [np.nan], [1], [1]]}, "number 2 has a missing"),
        ({"a": IDS, "b": LATENTS}, "no array called 'latents'"),
    ],
)
def test_faulty_latents_name_the_file_and_start_no_study(tmp_path, arrays, message):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(genrc.GenrcError, match=f"mine.npz.*{message}"):
        genrc.Study(tmp_path / "study").init(latents=tmp_path / "mine.npz")
    assert not (tmp_path / "study" / "study.toml").exists()


def test_a_table_without_a_header_is_refused(tmp_path):
    np.savetxt(tmp_path / "l.csv", LATENTS, delimiter=",")
    with pytest.raises(genrc.GenrcError, match=r"l\.csv"):
        read_latents(tmp_path / "l.csv")


def test_latents_of_another_size_name_both_sizes(tmp_path):
    np.save(tmp_path / "short.npy", np.zeros((3, 14, 512)))
    with pytest.raises(genrc.GenrcError, match=r"short\.npy.*14×512.*18×512"):
        genrc.Study(tmp_path / "s").init(latents=tmp_path / "short.npy", generator="default")


def test_images_join_on_ids_and_lose_their_location(tmp_path):
    np.savez(tmp_path / "l.npz", ids=["2", "10", "Cat"], latents=np.eye(3))
    (tmp_path / "pictures").mkdir()
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    Image.new("I;16", (8, 8), 20 * 257).save(tmp_path / "pictures" / "002.tif")
    Image.new("L", (8, 8), 100).save(tmp_path / "pictures" / "10.JPG", exif=exif)
    study = genrc.Study(tmp_path / "my étude")
    with pytest.raises(genrc.GenrcError, match=r"pictures has 2 images for 3 latents.*'Cat'"):
        study.init(latents=tmp_path / "l.npz", images=tmp_path / "pictures")

    Image.new("L", (8, 8), 200).save(tmp_path / "pictures" / "cat.jpg", xmp=b"exif:GPSLatitude")
    study.init(latents=tmp_path / "l.npz", images=tmp_path / "pictures")
    greys = {}
    for name, path in StudyFolder(study.path).stimulus_images.items():
        with Image.open(path) as image:
            assert image.format == "PNG" and not image.getexif() and b"GPS" not in path.read_bytes()
            greys[name] = image.convert("L").getpixel((0, 0))
    assert greys == {"2": 20, "10": 100, "Cat": 200}


def test_without_a_generator_the_continuum_s_latents_are_saved(make_study):
    study = make_study(count=60)
    study.simulate(2)
    name, model = study.analyze().models.popitem()
    saved = np.load(study.path / "results" / "continua.npz")
    row = (saved["participant"] == name) & (saved["value"] == 2)
    np.testing.assert_allclose(saved["latents"][row][0], model.at(2), atol=1e-6)


@given(st.lists(st.text(), unique=True, max_size=20))
def test_file_names_are_safe_and_distinct_in_any_case(texts):
    stems = [file_stem(text) for text in [*texts, "A/b", "a/B", "con", ".."]]
    assert len({stem.lower() for stem in stems}) == len({*texts, "A/b", "a/B", "con", ".."})
    assert all(stem.replace("~", "").replace("-", "").replace("_", "").isalnum() for stem in stems)


@given(st.permutations(range(4)))
def test_the_hash_ignores_order_and_follows_the_pairing(order):
    digest, ids = genrc.StimulusSet(IDS, LATENTS).digest, [IDS[i] for i in order]
    assert genrc.StimulusSet(ids, LATENTS[order]).digest == digest
    assert (genrc.StimulusSet(ids, LATENTS).digest == digest) == (ids == IDS)
