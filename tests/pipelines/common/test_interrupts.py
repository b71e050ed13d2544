import signal
import subprocess
import sys

BLOCKED_IN_A_LIBRARY = """
import ctypes, os, signal, threading
from wauc_pipelines.common.interrupts import stop_on_signals

stop_on_signals(patience=1)
libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
libc.pthread_mutex_lock(mutex)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGTERM)).start()
try:
    libc.pthread_mutex_lock(mutex)
finally:
    libc.pthread_mutex_lock(mutex)
"""


def test_a_stage_ends_after_a_signal_though_its_main_thread_never_returns():
    process = subprocess.run([sys.executable, "-c", BLOCKED_IN_A_LIBRARY], timeout=60, check=False)
    assert process.returncode == -signal.SIGALRM
