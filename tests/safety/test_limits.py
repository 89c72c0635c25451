"""Small files that would fill the memory, and headers without end."""

import json
import socket
from contextlib import suppress

import numpy as np
import pytest
from browsing import Server

import genrc
from genrc.core.tables import read_table

HEADER = "participant,stimulus,response\n"
SURVEYS = [{"trial_type": "survey", "trial_index": n, "response": {n: 1}} for n in range(15_000)]
WIDE = ["participant", *(f"{n}.jpg" for n in range(5000)), *(f"c{n}" for n in range(5000))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rows.csv", lambda: HEADER + "\n" * 5_000_000, "5,000,000 rows"),
        ("columns.csv", lambda: HEADER + "," * 200_000, "200,000 columns"),
        ("ragged.csv", lambda: HEADER + "," * 100_000 + "\na" * 500, "50,000,000 cells"),
        ("objects.json", lambda: "{}" * 5_000_001, "5,000,000 rows"),
        ("surveys.json", lambda: json.dumps(SURVEYS), "200,000,000 cells"),
        ("wide.csv", lambda: ",".join(WIDE) + "\nann" * 8, "200,000,000 cells"),
        ("digits.csv", lambda: f"{HEADER}a,s0001,{'1' * 1_000_000}x", "does not guess"),
    ],
)
def test_answers_past_a_limit_are_refused(make_study, tmp_path, name, text, message):
    (tmp_path / name).write_text(text(), encoding="utf-8")
    with pytest.raises(genrc.GenrcError, match=f"{name}.*{message}"):
        make_study(3).import_answers(tmp_path / name)


def test_a_long_table_is_read_across_the_parts_of_its_text(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"n,text\n" + (b'1,"x' + b"\n" * 999 + b'y"\n') * 3000)
    table = read_table(tmp_path / "a.csv")
    assert table.index.tolist() == list(range(2, 3_000_000, 1000)) and table.text.nunique() == 1


def test_too_many_latents_are_refused(tmp_path):
    np.save(tmp_path / "l.npy", np.zeros((100_001, 1), "f4"))
    with pytest.raises(genrc.GenrcError, match="limit of 100,000 latents"):
        genrc.Study(tmp_path / "study").init(latents=tmp_path / "l.npy")


def test_a_request_s_headers_cannot_go_on_for_ever(new_study):
    with Server(new_study()) as server, socket.create_connection(("127.0.0.1", server.port)) as to:
        to.settimeout(20)
        for _ in range(20):  # The limit is for each request, not for a connection.
            to.sendall(b"GET /none HTTP/1.1\r\nhost: x\r\ncookie: " + b"x" * 60_000 + b"\r\n\r\n")
            reply = b""
            while not reply.endswith(b"}"):
                reply += to.recv(4096) or pytest.fail("The connection was closed.")
        with suppress(ConnectionError):
            to.sendall(b"GET / HTTP/1.1\r\ncookie: " + b"x" * 2**21)
        assert to.recv(4096).startswith(b"HTTP/1.1 400")
