"""Starts a server on core 0, loads it from core 1, and reads what that cost it."""

import json
import os
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
PEER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "netscript-bench"


@dataclass
class Workload:
    method: str
    path: str
    body: object = None
    status: int = 200
    token: str = "bench-token"
    more_headers: dict[str, str] = field(default_factory=dict)

    def headers(self) -> dict[str, str]:
        headers = {"authorization": f"Bearer {self.token}", "origin": "https://app.example"}
        return headers | ({"content-type": "application/json"} if self.body else {}) | self.more_headers

    def text(self) -> str:
        if isinstance(self.body, str):
            return self.body
        return json.dumps(self.body, separators=(",", ":")) if self.body else ""


@dataclass
class Server:
    pid: int
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def mib(self, kind: str = "VmHWM") -> float:
        return int(re.findall(rf"{kind}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


def raise_descriptor_limit() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def build_ours() -> str:
    subprocess.run(["cargo", "build", "--release", "--quiet", "-p", "conformance-server"], cwd=ROOT, check=True)
    return str(TARGET / "release/conformance-server")


def build_peers() -> None:
    shutil.copytree(ROOT / "bench/peers", PEER_CACHE, dirs_exist_ok=True)
    shutil.copy(ROOT / "conformance/interop/peer/router.mjs", PEER_CACHE / "js")
    subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir", "target"], cwd=PEER_CACHE / "rust", check=True)
    if not (PEER_CACHE / "js/node_modules/deno/deno").exists():
        install = "npm install --loglevel=error && npx deno --version && npx bun --version"
        subprocess.run(install, shell=True, cwd=PEER_CACHE / "js", check=True, stdout=sys.stderr)


@contextmanager
def serving(command: list[str], log: IO[bytes] | int = subprocess.DEVNULL, cores: str = "0", **env: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {"PORT": str(port), "NODE_ENV": "production"} | env
    process = subprocess.Popen(["taskset", "-c", cores, *command], env=env, stdout=log, stderr=subprocess.DEVNULL)
    try:
        for _ in range(400):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield Server(process.pid, port)
    finally:
        process.kill()
        process.wait()


def answer(server: Server, load: Workload) -> bytes:
    """One request, checked for the right status."""
    request = urllib.request.Request(server.url + load.path, load.text().encode() or None, load.headers(), method=load.method)
    try:
        response = urllib.request.urlopen(request)
    except urllib.error.HTTPError as refusal:
        response = refusal
    assert response.status == load.status, f"{load.path[:80]}: status {response.status}"
    return response.read()


def drive(server: Server, load: Workload, seconds: int, connections: int = 64, scheme: str = "http") -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script, tempfile.NamedTemporaryFile() as body:
        Path(body.name).write_bytes(load.text().encode())
        script.write(f'wrk.method = "{load.method}"\nwrk.path = [==[{load.path}]==]\n')
        script.write(f'wrk.body = io.open("{body.name}", "rb"):read("*a")\n' if load.body else "")
        script.writelines(f'wrk.headers["{name}"] = "{value}"\n' for name, value in load.headers().items())
        script.write('done = function(all, latency) print("RESULT", all.requests, all.errors.status, latency:percentile(99)) end\n')
        script.flush()
        before = server.cpu_seconds()
        wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script.name, server.url.replace("http", scheme)]
        report = subprocess.run(["taskset", "-c", "1", *wrk], capture_output=True, text=True, check=True).stdout
        spent = server.cpu_seconds() - before
    requests, refused, p99 = map(float, report.partition("RESULT")[2].split())
    assert refused == (0 if load.status < 400 else requests), report
    return {"cpu_us": spent / requests * 1e6, "rps": requests / seconds, "p99_ms": p99 / 1e3, "peak_mib": server.mib()}
