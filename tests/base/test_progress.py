import numba

from hopcast.base import progress
from hopcast.base.compile_cache import cached


def answer():
    return 42


def test_a_bar_says_that_code_is_compiled_and_then_counts_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(progress, "QUIET_S", 0)
    monkeypatch.setattr(progress, "FILE_INTERVAL_S", 0)
    for is_first_run in (True, False):
        with progress.progress_bar("lab", 1000, is_shown=True) as advance:
            cached(numba.njit(answer))()
            assert ("lab: compiling" in capsys.readouterr().err) == is_first_run
            advance(500)
            assert "50%" in capsys.readouterr().err
