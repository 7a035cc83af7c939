"""What a small model scores: `python -m benchmarks.language [MODEL]`. It needs transformers.

The model is served on loopback, through as much of the chat API as the player uses.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from transformers import pipeline

import arena
import arena_league


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (answer,) = generate(asked["messages"], max_new_tokens=asked["max_tokens"], do_sample=False)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": answer["generated_text"][-1]}]}).encode()
        )

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    model = (*sys.argv[1:], "HuggingFaceTB/SmolLM2-135M-Instruct")[0]
    generate = pipeline("text-generation", model, dtype="float32")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    player = (
        f"llm,url=http://127.0.0.1:{server.server_port}/v1,model={model},max_tokens=16,parallel=1"
    )
    for game, games in (("kuhn", 1000), ("tictactoe", 10)):
        policy = arena.load_player(game, player)
        own = arena.match(game, [policy, "random"], games=games).players[0]
        print(
            f"{game}: {own.score:.2f} ({own.low:.2f}-{own.high:.2f}), {policy.replaced} unusable",
            flush=True,
        )
        if game == "kuhn":
            print("  exploitability", arena_league.exploit(game, policy).exploitability, flush=True)
