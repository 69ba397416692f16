import pytest

from gdfit import GdfitError
from gdfit.common.stage import read_params


@pytest.fixture
def read(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: table(text, "params.yaml") and read_params()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alhpa: 1", "alhpa is not a known key"),
        ("data: {traget: y}", "data.traget is not a known key"),
        ("alpha: -1", "alpha should be greater than 0 or be 'auto', not -1"),
        ("alpha: .nan", "alpha should"),
        ("alpha: true", "alpha should"),
        ("maxloop: 1.5", "maxloop should be a valid integer"),
        ("scale: maybe", "scale should be a valid boolean"),
        ("split: {holdout: 1}", "split.holdout should be less than 1"),
        ("split: 5", "split should"),
        ("sweep: {alpha: [0.1, -2]}", "sweep.alpha should be greater than 0, not -2"),
        ("predict: {files: {a; rm: x.csv}}", "predict.files.a; rm should"),
        ("alpha: 1\nalpha: 2", "line 2"),
        ("alpha: [", "line 1"),
        ("", "key: value"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_key(read, text, message):
    with pytest.raises(GdfitError) as caught:
        read(text)
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_values_are_read_as_dvc_writes_them(read):
    params = read("epsilon: 1e-09\nmaxloop: 1000.0\ndata: {target: no}\nplot: {labels: {2024: on}}")
    assert (params.epsilon, params.maxloop, params.data.target) == (1e-9, 1000, "no")
    assert params.plot.labels == {"2024": "on"}
