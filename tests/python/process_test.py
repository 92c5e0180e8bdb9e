"""Threads, signals, forks and the end of the program. Each runs in a Python of its own."""

import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest


@pytest.fixture
def run(photo, tmp_path):
    np.save(tmp_path / "photo.npy", photo)

    def run(program, before=""):
        start = before + "import multiprocessing, os, pickle, signal, sys, threading, numpy, sinew\n"
        start += "photo = numpy.load('photo.npy')\n"
        command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(program)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def test_everything_works_after_a_fork_but_a_used_gpu(run, onnx_cases):
    result = run(f"""
        tracker = sinew.Tracker()
        expected = sinew.detect(photo).keypoints
        relu = sinew.Model("{onnx_cases}/test_relu/model.onnx", backend="opencl")
        relu(numpy.zeros((3, 4, 5)))
        if os.fork() == 0:
            print((sinew.detect(photo).keypoints == expected).all(), tracker(photo).keypoints.shape[1:])
            print(pickle.loads(pickle.dumps(tracker)).model)
            try:
                relu(numpy.zeros((3, 4, 5)))
            except sinew.DeviceError as error:
                print(error)
        else:
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("True (26, 3)\nrtmpose-s\n")
    assert "get_context('spawn')" in result.stdout


def test_a_child_ends_though_a_fork_hook_let_other_threads_start_work(run):
    # Hooks run in the reverse order of their registration, so this one runs after Sinew's.
    hook = "import os, time; os.register_at_fork(before=lambda: time.sleep(0.05))\n"
    program = """
        def work():
            while True:
                sinew.detect(photo)
        sinew.detect(photo)
        threading.Thread(target=work, daemon=True).start()
        if os.fork() == 0:
            signal.alarm(20)
            sys.exit()
        print(os.wait()[1])
    """
    assert run(program, before=hook).stdout == "0\n"


def test_other_threads_run_during_inference_and_may_be_left_running(run):
    result = run("""
        def work():
            while True:
                sinew.detect(photo)
        sinew.detect(photo)
        # Now a thread loses the GIL only by giving it up.
        sys.setswitchinterval(1000)
        threading.Thread(target=work, daemon=True).start()
        print("ended")
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ended\n", "")


def test_ctrl_c_does_not_wait_for_a_long_inference(run, data):
    result = run(f"""
        model = sinew.Model("{data}/models/posenet_mobilenet_075.onnx", threads=1)
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            model(numpy.zeros((1, 3, 2049, 2049), numpy.float32))
            print("finished")
    """)
    assert (result.returncode, result.stdout) == (-signal.SIGINT, "")
    assert "KeyboardInterrupt" in result.stderr
