#!/usr/bin/env python3
"""Restarts the task in the current folder through the socket, and prints the packet."""

import json
import os
import socket
import subprocess
import sys

daemon = json.loads(subprocess.check_output(["pi-refactor", "daemon", "start", "--json"]))
link = socket.socket(socket.AF_UNIX)
link.connect(daemon["socket"])
replies = link.makefile("rb")


def call(method, **params):
    link.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    for message in map(json.loads, replies):
        if "error" in message:
            sys.exit("{message} {hint}".format(**message["error"]["data"]))
        if "result" in message:
            return message["result"]
    sys.exit("The daemon stopped. Run `pi-refactor status`.")


call("hello", protocol=1, env=list(os.environ.items()))
plan = call("plan", cwd=os.getcwd(), action={"kind": "restart", "words": " ".join(sys.argv[1:])})
for file in plan["files"]:
    print(file["change"], repr(file["path"]), file=sys.stderr)
print("Restart? [y/N]", file=sys.stderr)
if sys.stdin.readline().strip() == "y":
    print(call("apply", plan=plan["id"])["packet"])
