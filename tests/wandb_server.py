"""A stand-in for W&B's GraphQL server on the loopback, with what the real client asks for when it reads runs."""

import http.server
import json
import re
import threading

OPERATORS = {
    "$in": lambda own, wanted: any(it in wanted for it in (own if isinstance(own, list) else [own])),
    "$nin": lambda own, wanted: own not in wanted,
    "$ne": lambda own, wanted: own != wanted,
    "$regex": lambda own, wanted: re.search(wanted, own),
}


def passes(run, condition):
    def holds(key, wanted):
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(passes(run, it) for it in wanted)
        own = run["config"].get(key.split(".")[1]) if key.startswith("config.") else run[key]
        if isinstance(wanted, dict):
            return all(OPERATORS[operator](own, value) for operator, value in wanted.items())
        return own == wanted

    return all(holds(key, wanted) for key, wanted in condition.items())


def page(nodes):
    return {"edges": [{"node": it, "cursor": "end"} for it in nodes], "pageInfo": {"hasNextPage": False}}


class Server(http.server.ThreadingHTTPServer):
    """Has one project, team/paper. `histories_sent` counts the downloads."""

    def __init__(self, runs, reports):
        super().__init__(("127.0.0.1", 0), Handler)
        self.runs, self.reports, self.histories_sent = runs, reports, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, query, variables):
        if "viewer" in query:
            return {"viewer": {"id": "1", "entity": "team", "username": "someone"}}
        if (variables.get("entity"), variables.get("project")) != ("team", "paper"):
            return {"project": None}
        if "allViews" in query:
            return {"project": {"allViews": page([{**it, "spec": json.dumps(it["spec"])} for it in self.reports])}}
        if "query Runs" in query:
            chosen = [self.node(run) for run in self.runs if passes(run, json.loads(variables["filters"]))]
            return {"project": {"runCount": len(chosen), "runs": page(chosen)}}
        (run,) = [it for it in self.runs if it["name"] == variables["name"]]
        if "history(" not in query:
            return {"project": {"run": self.node(run)}}
        self.histories_sent += 1
        return {"project": {"run": {"history": [json.dumps(row) for row in run["history"]]}}}

    def node(self, run):
        return {
            **{key: run[key] for key in ("name", "displayName", "state", "group", "tags")},
            **{"id": run["name"], "projectId": "1", "heartbeatAt": "2020-01-01T00:00:00", "sweepName": None},
            "config": json.dumps({key: {"value": value} for key, value in run["config"].items()}),
            "summaryMetrics": json.dumps(run["summary"]),
            "historyLineCount": len(run["history"]),
        }


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"data": self.server.answer(request["query"], request.get("variables") or {})}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
