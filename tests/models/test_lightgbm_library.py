"""What a Mac would do to LightGBM, acted out."""

import ctypes
import sys

import lightgbm
import pytest

from wauc.errors import InputError
from wauc.models import lightgbm_library

load_anew = lightgbm_library.load_lightgbm.__wrapped__


def thread_limit():
    limit = ctypes.c_int()
    lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(limit))
    return limit.value


@pytest.fixture(autouse=True)
def no_thread_limit():
    before = thread_limit()
    lightgbm.basic._LIB.LGBM_SetMaxThreads(-1)
    yield
    lightgbm.basic._LIB.LGBM_SetMaxThreads(before)


@pytest.mark.parametrize(("files", "limit"), [([], -1), (["libomp.dylib"], 1)])
def test_lightgbm_gets_one_thread_only_beside_torchs_own_openmp(tmp_path, monkeypatch, files, limit):
    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").touch()
    paths = [tmp_path / "torch/lib" / name for name in files]
    for path in paths:
        path.touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    loaded = []
    monkeypatch.setattr(ctypes, "CDLL", loaded.append)

    assert load_anew() is lightgbm
    assert (loaded, thread_limit()) == ([str(path) for path in paths], limit)
    assert "torch" not in sys.modules


def test_a_missing_openmp_is_one_error_with_the_fix(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm")
    with pytest.raises(InputError, match=r"`brew install libomp`.*Library not loaded"):
        load_anew()
