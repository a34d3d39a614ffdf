import codecs
import json
from dataclasses import replace

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.gaps import Weights


def test_round_trip(tmp_path):
    weights = Weights({"odds": 0.5})
    settings = scf.Settings(tau=np.float32(40), spacing=[1, 2], labels="Merge", weights=weights).with_method(
        scf.March(48)
    )
    settings.write(tmp_path / "s.json")
    assert scf.Settings.read(tmp_path / "s.json") == settings
    assert (settings.labels, settings.spacing, settings.solver) == ("merge", (1, 2), scf.March(48))


def test_a_file_of_version_0_1_opens_whole(tmp_path):
    saved = {
        "kind": "ridges",
        "scale": 2.0,
        "polarity": "dark",
        "method": "march",
        "options": {"headings": 96},
    }
    saved |= {
        "sigma2": 0.01,
        "tau": None,
        "orientations": 36,
        "position_sd": 1.5,
        "angle_sd": 4.0,
        "guided": True,
    }
    saved |= {
        "variant": "curved",
        "max_gap": 50.0,
        "min_confidence": 0.4,
        "labels": "equal",
        "spacing": [1.0, 1.0],
    }
    (tmp_path / "s.json").write_text(json.dumps(saved))
    settings = scf.Settings.read(tmp_path / "s.json")
    assert saved.items() <= json.loads(json.dumps(settings.to_dict())).items()
    with pytest.raises(ValueError, match=r"^tau must be greater than 0, not -1\.$"):
        replace(settings, tau=-1)


def test_a_typed_file_takes_defaults(tmp_path):
    (tmp_path / "s.json").write_bytes(codecs.BOM_UTF8 + b'{\r\n"Max_Gap": 20, "method": "Pyramid"}')
    assert scf.Settings.read(tmp_path / "s.json") == scf.Settings(max_gap=20, method="pyramid")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tau": 40,}', "not JSON.*line 1"),
        ("[1]", "names with values"),
        ('{"tao": 40}', "'tao' is not one of the settings.*tau"),
        ('{"tau": 40, "tau": 4}', "tau is given twice"),
        ('{"tau": NaN}', "tau must be a finite number"),
        ('{"min_confidence": null}', "min_confidence must be"),
        ('{"guided": "perhaps"}', "guided must be a valid boolean"),
        ('{"spacing": [1, 0]}', "spacing must be"),
        ('{"options": {"steps": 1}}', "'steps' is not one of the options of march"),
        ('{"options": {"headings": -1}}', "headings must be"),
        ("[" * 100_000, "not JSON"),
        (" " * 2_000_000, "larger than 1 MB"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(ValueError, match=f"s.json: .*{message}"):
        scf.Settings.read(tmp_path / "s.json")


def test_settings_reach_the_solver():
    ends, guide = scf.Keypoints([[16, 5], [16, 27]], [20, 160]), np.random.default_rng(0).random((32, 32))
    walk = {"sigma2": 0.02, "tau": 9, "orientations": 8, "position_sd": 1, "angle_sd": 5}
    fields = scf.Settings(guided=True, options={"headings": 48}, **walk).solve(ends, guide.shape, guide)
    expected = scf.solve(ends, guide.shape, scf.March(48), guide=guide, **walk)
    np.testing.assert_array_equal(fields.completion, expected.completion)
