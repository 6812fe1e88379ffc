import os
import subprocess
import sys


def test_doctor_names_the_runtime_and_the_storage_that_is_missing(tmp_path, cli):
    status, output, _ = cli("doctor", tmp_path, tmp_path / "gone")
    faults = [line for line in output.splitlines() if line.startswith("FAULT")]
    assert (status, len(faults), "gone does not exist" in faults[0]) == (2, 1, True)
    assert "; runs " in output


def test_a_server_with_no_libgl_is_told_what_to_install(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    command = [sys.executable, "-m", "mcmot", "extract", "a.mp4", "--store", "store"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, "apt-get install libgl1" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
