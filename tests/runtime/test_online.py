"""W&B online, and ``wandb sync``, against a mock server on loopback."""

import gzip
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import networkx as nx
import pytest

import entrolab
from entrolab.search.distribution import DistributionSearch

SILENT = 504  # a status that comes too late


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        status, answer = self.server.answer(self.path, f"{self.headers}".encode(), body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_GET = do_POST

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Keeps all that it is sent. ``refused`` is a pattern of the requests that fail, and how."""

    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.heard, self.refused = [], ("$^", 200)
        self.history, self.exits, self.runs = {}, {}, {}

    def answer(self, path, headers, body):
        self.heard.append(path.encode() + headers + body)
        if re.search(self.refused[0], path + body.decode("latin-1")):
            if self.refused[1] == SILENT:
                time.sleep(120)
            return self.refused[1], {"errors": [{"message": "refused"}]}
        if path.endswith("file_stream"):
            self.stream(path.split("/")[-2], json.loads(body))
        return 200, {"data": self.query(**json.loads(body))} if path == "/graphql" else {}

    def stream(self, run, sent):
        chunk = sent.get("files", {}).get("wandb-history.jsonl", {"offset": 0, "content": []})
        rows = self.history.setdefault(run, {})
        rows |= dict(enumerate(map(json.loads, chunk["content"]), chunk["offset"]))
        if sent.get("complete"):
            self.exits.setdefault(run, []).append(sent["exitcode"])

    def rows(self, run):
        return [row for _, row in sorted(self.history.get(run, {}).items())]

    def query(self, query, variables=None, operationName=""):
        variables, name = variables or {}, re.search(r"(?:query|mutation) (\w+)", query)[1]
        project = {"name": "entrolab", "entity": {"name": "lab"}}
        if name == "UpsertBucket":
            run = self.runs.setdefault(variables["name"], {"config": "{}"})
            run |= {key: value for key, value in variables.items() if value is not None}
            bucket = {"id": variables["name"], "name": variables["name"], "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if name == "RunResumeStatus":
            rows, run = self.rows(variables["name"]), self.runs.get(variables["name"])
            bucket = run and {
                "id": variables["name"],
                "name": variables["name"],
                "config": run["config"],
                "wandbConfig": '{"t": {}}',
                "summaryMetrics": json.dumps(rows[-1] if rows else {}),
                "historyTail": json.dumps([json.dumps(row) for row in rows[-1:]]),
                "eventsTail": "[]",
                "historyLineCount": len(rows),
                "eventsLineCount": 0,
                "logLineCount": 0,
            }
            return {"model": project | {"bucket": bucket}}
        if name == "CreateRunFiles":
            files = [{"name": f, "uploadUrl": f"{self.url}/put/{f}"} for f in variables["files"]]
            return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
        if name == "ArtifactType":
            return {"project": {"artifact": None}}
        if name == "CreateArtifact":
            artifact = {"id": "1", "state": "COMMITTED", "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        return {"viewer": {"id": "1", "entity": "lab", "username": "user", "flags": "{}"}}


@pytest.fixture
def server(monkeypatch, tmp_path):
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.delenv("WANDB_MODE")
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "NETRC"):
            monkeypatch.setenv(name, str(tmp_path / name))
        yield server
        server.shutdown()


def sync(folder):
    segments = sorted(folder.glob("wandb/offline-run-*"))
    subprocess.run([sys.executable, "-m", "wandb", "sync", *segments], check=True, timeout=120)


@pytest.mark.parametrize("modes", [("auto", "auto"), ("offline", "offline"), ("online", "offline")])
def test_a_resumed_run_has_each_step_once(modes, server, tmp_path, capsys):
    entrolab.ingleton(rounds=3, out=tmp_path / "run", wandb=modes[0])
    entrolab.resume(tmp_path / "run", rounds=5, wandb=modes[1])
    if "offline" in modes:
        assert bool(server.heard) == (modes[0] == "online")
        sync(tmp_path / "run")
    (run,) = server.runs
    rows = server.rows(run)
    assert [row["step"] for row in rows if "best" in row] == [1, 2, 3, 4, 5]
    assert [row["_step"] for row in rows] == list(range(len(rows)))
    assert server.exits[run] == [0, 0] and not capsys.readouterr().err


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_nothing_of_the_machine_or_the_input_is_sent(mode, server, tmp_path, monkeypatch, root):
    (home := tmp_path / "secret-folder").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("SLURM_JOB_ACCOUNT", "secret-account")
    commit = "git -c user.name=a -c user.email=secret@example.org commit -q --allow-empty -m a"
    remote = "git remote add origin https://example.org/secret.git"
    subprocess.run(f"git init -q && {commit} && {remote}", shell=True, check=True)
    (home / "own.py").write_text((root / "examples/channels.py").read_text())
    problem = {
        "sources": {"secretA": 2},
        "messages": {"secretM": {"from": "secretA", "size": 2}},
        "receivers": [{"sees": "secretM", "decodes": "secretA"}],
    }
    options = {"rounds": 1, "wandb": mode}
    entrolab.code(problem, out="code", **options)
    entrolab.capacity(f"{home}/own.py:one_bit", snr_db=0, out="capacity", **options)
    entrolab.decode(nx.relabel_nodes(nx.path_graph(6), "secret{}".format), out="tree", **options)
    if mode == "offline":
        for name in ("code", "capacity", "tree"):
            sync(home / name)
    heard = b"\n".join(server.heard).decode("latin-1")
    assert len(server.runs) == 3 and "own.py:one_bit" in heard and "/put/media/" in heard
    assert "CreateArtifact" in heard  # for the tables
    host = rf"\b{re.escape(socket.gethostname())}\b"
    for private in ("secret", re.escape(str(tmp_path)), re.escape(sys.prefix), host):
        assert not re.findall(f".{{0,80}}{private}.{{0,40}}", heard)


def test_a_crash_is_recorded_as_one(server, tmp_path, monkeypatch):
    monkeypatch.setattr(DistributionSearch, "advance", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        entrolab.ingleton(out=tmp_path / "run")
    assert list(server.exits.values()) == [[1]]


@pytest.mark.slow
def test_after_a_kill_no_round_is_lost_or_sent_twice(server, start, tmp_path):
    run = tmp_path / "run"
    process = start("ingleton", "--rounds", 40, "--out", run, folder=run, rounds=3)
    process.kill()
    while not server.exits:
        time.sleep(0.05)
    entrolab.resume(run)
    ((name, exits),) = server.exits.items()
    assert exits == [1, 0]
    assert [row["step"] for row in server.rows(name) if "best" in row] == list(range(1, 41))


def test_the_callers_own_run_stays_open_and_apart(server, tmp_path):
    script = """
import entrolab, wandb
with wandb.init(id="own") as run:
    entrolab.ingleton(rounds=2, out="run")
    assert wandb.run is run
    run.log({"loss": 1})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    (ours,) = server.runs.keys() - {"own"}
    assert [row.get("loss") for row in server.rows("own")] == [1]
    assert [row["step"] for row in server.rows(ours) if "best" in row] == [1, 2]


@pytest.mark.parametrize("status", [401, 503, SILENT])
def test_a_failed_start_falls_back_to_offline(status, server, tmp_path, monkeypatch, capsys):
    server.refused = "graphql", status
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "2")
    entrolab.ingleton(rounds=2, out=tmp_path / "run")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("so logging offline")
    server.refused = "$^", 200
    sync(tmp_path / "run")
    assert [row["step"] for row in server.rows(*server.runs) if "best" in row] == [1, 2]


@pytest.mark.parametrize("refused", [("file_stream", 503), ("file_stream|Artifact", SILENT)])
def test_finishing_has_a_limit(refused, server, tmp_path, monkeypatch, capsys):
    server.refused = refused
    monkeypatch.setenv("WANDB_FINISH_TIMEOUT", "1")
    assert entrolab.ingleton(rounds=2, out=tmp_path / "run").status == "finished"
    unsent = capsys.readouterr().err.split("wandb sync ")[1].split()
    server.refused = "$^", 200
    subprocess.run([sys.executable, "-m", "wandb", "sync", *unsent], check=True, timeout=120)
    assert [row["step"] for row in server.rows(*server.runs) if "best" in row] == [1, 2]


@pytest.mark.slow
def test_ctrl_c_ends_the_wait_for_wandb(server, start, tmp_path, monkeypatch):
    server.refused, run = ("file_stream", 503), tmp_path / "run"
    monkeypatch.setenv("WANDB_FINISH_TIMEOUT", "30")
    process = start("ingleton", "--rounds", 2, "--out", run, folder=run, rounds=1)
    while not any(b"/put/media/" in request for request in server.heard):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    assert "after the run had finished" in process.communicate(timeout=20)[0]
    assert process.returncode == 130 and entrolab.verify(run)
