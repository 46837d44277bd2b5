import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from parakeet.training import cpu
from parakeet.training.cluster import distributed
from parakeet.training.run_folder import RunFolder
from tests.support import COMMAND, run, training
from tests.training.support import assert_same_weights, logged, running

SETTINGS = {"data__batch_size": 4, "training__spectral_weight": 0.1, "training__spectral_start": 4}


def test_two_processes_equal_one_with_the_same_batch_even_when_resumed(cli, corpus, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    cli(*training(corpus, one, 6, **SETTINGS))
    for steps in (3, 6):
        result = run(*COMMAND, *training(corpus, two, steps, **SETTINGS), "--nprocs", 2)
        assert result.status == 0, result.err
    assert result.err.count("resuming from step 3") == 1
    assert "2 processes" in result.err
    assert_same_weights(two, one, atol=1e-4)
    losses = [[record.value for record in logged(folder, "train/loss")] for folder in (one, two)]
    assert losses[1] == pytest.approx(losses[0], abs=1e-4)


def test_two_processes_that_meet_at_a_port_as_gpus_do(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path / "one", 3))
    code = "from parakeet.training.cluster import launcher; launcher.SHARES_MEMORY = False"
    command = [sys.executable, "-c", f"{code}; import parakeet.__main__"]
    result = run(*command, *training(corpus, tmp_path / "two", 3), "--nprocs", 2)
    assert (result.status, "2 processes" in result.err) == (0, True), result.err
    assert_same_weights(tmp_path / "two", tmp_path / "one", atol=1e-4)


def test_two_machines_by_paddles_launcher(cli, corpus, tmp_path, monkeypatch):
    """Each "machine" has its own run folder, and only the first is written."""
    cli(*training(corpus, tmp_path / "one", 3))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        master = f"127.0.0.1:{probe.getsockname()[1]}"
    for name, value in {"GLOO_SOCKET_IFNAME": "lo", "POD_IP": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    launcher = [sys.executable, "-m", "paddle.distributed.launch", "--nnodes", "2"]
    launcher += ["--nproc_per_node", "1", "--master", master, "--host", "127.0.0.1"]
    script = tmp_path / "train.py"
    script.write_text("import parakeet.__main__")
    machines = [
        subprocess.Popen(
            [
                *(*launcher, "--rank", str(rank), "--log_dir", tmp_path / f"log{rank}", script),
                *training(corpus, tmp_path / f"run{rank}", 3),
            ]
        )
        for rank in range(2)
    ]
    try:
        assert [machine.wait(120) for machine in machines] == [0, 0]
    finally:
        for machine in machines:
            machine.terminate()
    assert_same_weights(tmp_path / "run0", tmp_path / "one", atol=1e-4)
    assert not (tmp_path / "run1").exists()


@pytest.fixture
def pair(corpus, tmp_path):
    """A launcher and its two workers, in the middle of a long run."""
    arguments = [*training(corpus, tmp_path, 10**6, training__save_interval=5), "--nprocs", "2"]
    with running(arguments, lambda: RunFolder(tmp_path).steps()) as launcher:
        workers = psutil.Process(launcher.pid).children()
        yield launcher, sorted(workers, key=lambda w: w.environ()["PADDLE_TRAINER_ID"])


def test_the_leader_saves_when_another_process_is_lost(corpus, tmp_path):
    arguments = [
        *training(corpus, tmp_path, 10**6, training__valid_interval=10**6),
        "--nprocs",
        "2",
    ]
    with running(
        arguments, lambda: any(x.stat().st_size for x in tmp_path.glob("vdl*"))
    ) as launcher:
        workers = psutil.Process(launcher.pid).children()
        second = max(workers, key=lambda worker: worker.environ()["PADDLE_TRAINER_ID"])
        second.suspend()
        time.sleep(1)
        assert not RunFolder(tmp_path).steps()
        second.kill()
        launcher.communicate(timeout=60)
    assert RunFolder(tmp_path).latest().progress["step"] == logged(tmp_path, "train/loss")[-1].id


def test_ctrl_z_pauses_every_process(pair):
    launcher, workers = pair
    for number, stopped in ((signal.SIGTSTP, True), (signal.SIGCONT, False)):
        launcher.send_signal(number)
        deadline = time.monotonic() + 10
        while any(
            (x.status() == "stopped") != stopped for x in [psutil.Process(launcher.pid), *workers]
        ):
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_piped_config_is_read_once(corpus, tmp_path):
    config = "{model: {n_flows: 2, n_layers: 1, channels: 2}, training: {max_iteration: 1}}"
    flags = [
        "--data",
        corpus,
        "-o",
        tmp_path,
        "--config",
        "/dev/stdin",
        "--opts",
        "data.clip_frames",
        2,
    ]
    assert run(*COMMAND, "train", "waveflow", *flags, input=config).status == 0
    assert RunFolder(tmp_path).latest().model.config.model.channels == 2


def test_when_one_process_dies_all_stop(pair):
    launcher, workers = pair
    workers[1].kill()
    said = launcher.communicate(timeout=60)[1]
    assert launcher.returncode == 1
    assert "process 1 was killed by SIGKILL" in said
    assert "Traceback" not in said
    assert not workers[0].is_running()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_save_and_stop_with_their_launcher(pair, tmp_path, number):
    launcher, _ = pair
    launcher.send_signal(number)
    said = launcher.communicate(timeout=60)[1]  # ends once the workers have closed the pipe too
    assert f"stopped at step {RunFolder(tmp_path).latest().progress['step']};" in said


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere they use gloo")
def test_a_run_on_one_cpu_opens_no_socket(pair):
    assert [worker.net_connections() for worker in pair[1]] == [[], []]


@pytest.mark.skipif(not shutil.which("ss"), reason="needs iproute2 to see a device binding")
def test_the_port_at_which_gpus_meet_is_confined_to_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        distributed._confine_to_loopback(port := server.getsockname()[1])
        assert "%lo:" in run("ss", "-Hltn", f"sport = :{port}").out


def test_a_mistake_is_reported_once(corpus, tmp_path):
    for arguments, cause in (
        (training(corpus, tmp_path, 1, data__batch_size=3), "multiple of 2"),
        (training(tmp_path / "absent", tmp_path, 1), "not a folder"),
    ):
        result = run(*COMMAND, *arguments, "--nprocs", 2)
        assert result.status == 1
        assert (result.err.count(cause), result.err.count("error")) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is one")
@pytest.mark.parametrize(
    ("cores", "gigabytes", "batch_size", "processes"),
    [(2, 16, 8, 2), (2, 16, 3, 1), (16, 16, 6, 3), (16, 64, 4, 4), (8, 2, 8, 1)],
)
def test_the_processes_on_a_cpu_fit_its_cores_its_memory_and_the_batch(
    monkeypatch, cores, gigabytes, batch_size, processes
):
    monkeypatch.setattr(cpu, "usable_cores", lambda: cores)
    monkeypatch.setattr(cpu, "_memory", lambda: gigabytes * 2**30)
    assert cpu.usual_processes(batch_size) == processes


def test_a_run_takes_them_unasked(corpus, tmp_path):
    arguments = training(corpus, tmp_path, 1)
    del arguments[(place := arguments.index("--threads")) : place + 2]
    result = run(*COMMAND, *arguments)
    assert (result.status, result.out) == (0, f"{tmp_path}\n")
    assert f"on cpu: {cpu.usual_processes(2)} process" in result.err


def test_the_others_wait_out_a_leader_that_is_busy_for_longer_than_gloo_would(pair, tmp_path):
    launcher, log = pair[0], tmp_path / "vdlrecords.parakeet.log"
    os.mkfifo(tmp_path / "pipe")
    os.link(tmp_path / "pipe", tmp_path / "link")
    (tmp_path / "link").replace(log)  # the leader's next record waits for a reader
    time.sleep(33)
    assert launcher.poll() is None, launcher.stderr.read()
    log.unlink()
    (tmp_path / "pipe").read_bytes()
    before, deadline = RunFolder(tmp_path).steps(), time.monotonic() + 30
    while RunFolder(tmp_path).steps()[-1] in before:
        assert time.monotonic() < deadline
        time.sleep(0.05)
