"""What makes gpu-bench and the gallery fail, besides a wrong result."""

import pytest
from bench import recorded

RECORD = {f"race {index}": 1.0 + index for index in range(12)}


@pytest.fixture
def holds(tmp_path, monkeypatch):
    monkeypatch.setenv("RECORD", "1")
    recorded.holds("bench", RECORD, tmp_path)
    monkeypatch.delenv("RECORD")
    return lambda speeds: recorded.holds("bench", speeds, tmp_path)


def test_noise_and_gains_pass(holds):
    assert holds(RECORD | {"race 0": 0.95, "race 1": 4.0})


def test_one_race_that_falls_fails_and_is_named(holds, capsys):
    assert not holds(RECORD | {"race 1": 1.6})
    assert "FELL: race 1: 1.60, from 2.00" in capsys.readouterr().out


def test_a_small_fall_of_all_fails(holds):
    assert not holds({name: 0.95 * speed for name, speed in RECORD.items()})


def test_a_race_with_no_record_is_not_counted_as_held(holds, capsys):
    assert holds({"race 0": 1.0, "new": 0.1})
    assert "1 have no record" in capsys.readouterr().out
