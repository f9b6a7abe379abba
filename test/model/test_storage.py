import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import reach

from qmind_ros.belief.inference import trace_episodes
from qmind_ros.errors import QmindError
from qmind_ros.model.storage import load_model, save_model

FRAMES = [reach(np.random.default_rng(0), 1)]


def changed(model_path, path, **arrays):
    contents = dict(np.load(model_path)) | arrays
    np.savez(path, **{name: array for name, array in contents.items() if array is not None})
    return path


def test_a_model_that_is_loaded_and_saved_is_unchanged(model_path, tmp_path):
    save_model(load_model(model_path), tmp_path / "again.npz")
    first, again = (dict(np.load(path)) for path in (model_path, tmp_path / "again.npz"))
    np.testing.assert_equal(again, first)


def test_a_newer_format_asks_for_an_upgrade(model_path, tmp_path):
    with pytest.raises(QmindError, match=r"format version 3.*Upgrade"):
        load_model(changed(model_path, tmp_path / "new.npz", format_version=np.array(3)))


def test_no_array_may_be_missing_misshapen_or_not_a_number(model_path, tmp_path):
    for name, array in np.load(model_path).items():
        if name.startswith("policy_"):
            continue
        for damaged in (
            None,
            np.stack([array, array]),
            np.array("x"),
            np.full(array.shape, np.nan),
        ):
            with pytest.raises(QmindError, match=r"damaged|not a model file"):
                load_model(changed(model_path, tmp_path / "damaged.npz", **{name: damaged}))


@given(st.data())
def test_a_damaged_file_is_refused_or_reads_the_same(model_path, tmp_path_factory, data):
    content, path = bytearray(model_path.read_bytes()), tmp_path_factory.getbasetemp() / "hit.npz"
    # Half of the hits land in the archive's directory, at the end.
    place = data.draw(st.integers(0, len(content) - 1) | st.integers(-2000, -1))
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([None, None, place]))])
    try:
        model = load_model(path)
    except QmindError as error:
        assert "hit.npz" in str(error)
    else:
        expected = trace_episodes(load_model(model_path).ensemble, FRAMES)
        np.testing.assert_equal(trace_episodes(model.ensemble, FRAMES), expected)


def test_pickled_objects_are_refused(model_path, tmp_path):
    with pytest.raises(QmindError, match="not a model file"):
        load_model(changed(model_path, tmp_path / "pickled.npz", prior=np.array([{}], object)))


def test_files_that_claim_to_be_huge_are_refused_under_a_memory_cap(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive:
        archive.writestr("prior.npy", header.getvalue())
    with (
        zipfile.ZipFile(tmp_path / "unpacks.npz", "w", zipfile.ZIP_DEFLATED, 1, 1) as archive,
        archive.open("prior.npy", "w") as entry,
    ):
        entry.writelines([bytes(2**20)] * 300)
    with (tmp_path / "large.npz").open("wb") as sparse:
        sparse.truncate(10**10)
    program = """if True:
        import resource, sys
        from qmind_ros.model.storage import load_model
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 50 * 2**20,) * 2)
        for path in sys.argv[1:]:
            try:
                load_model(path)
            except ValueError as error:
                print(error)
        print("numba" in sys.modules)
    """
    command = [sys.executable, "-c", program, *sorted(tmp_path.iterdir())]
    claims, large, unpacks, numba = subprocess.check_output(command, text=True).splitlines()
    assert "shorter than its header says" in claims
    assert "too large" in large and "too large" in unpacks
    assert numba == "False"


def test_a_file_of_format_1_gives_the_beliefs_that_it_gave_when_written():
    model = load_model(Path(__file__).with_name("format_1.npz"))  # from `small_model`
    (trace,) = trace_episodes(model.ensemble, [np.linspace([0, 0, 0], [0.1, 0.3, 0], 4)])
    assert trace.probs[-1] == pytest.approx([0.6651363407, 0.1725240847, 0.1623395745], abs=1e-9)
    assert trace.coherence[-1] == pytest.approx(0.0040368311, abs=1e-9)
