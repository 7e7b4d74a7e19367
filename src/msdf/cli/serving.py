"""`msdf serve`."""

import os
import socket
from contextlib import suppress
from typing import Annotated

from typer import Option

from msdf.cli import options
from msdf.cli.display import note
from msdf.errors import InputError

Names = list[str] | None


def serve(
    knowledge: options.KnowledgeFiles = None,
    exclude: options.Exclude = None,
    persona: options.Persona = None,
    profile: options.Profile = None,
    goal: options.Goal = None,
    situation: options.Situation = "",
    model: options.Model = None,
    seed: options.Seed = None,
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    api_key: Annotated[str | None, Option(envvar="MSDF_API_KEY", help="The key that clients must send.")] = None,
    allow_host: Annotated[Names, Option(help="A further name to answer to, as host.docker.internal.")] = None,
    allow_origin: Annotated[Names, Option(help="A site whose pages may call it, as http://localhost:3000.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Turns at a time.", show_default="one a core, up to 4")] = None,
    queue: Annotated[int, Option(min=0, help="Requests that may wait. Past it the answer is 429.")] = 64,
    threads: Annotated[int, Option(min=1, help="Processor threads for each turn.")] = 1,
    engine: options.Engine = None,
) -> None:
    """Serve the OpenAI chat API and a web page."""
    import uvicorn

    from msdf.bot import Bot
    from msdf.server.app import Settings, create_app

    shared, facts = options.setting(persona, profile, goal, situation), options.load_knowledge(knowledge, exclude)
    bot = Bot.load(model, engine=engine, threads=threads)  # type: ignore[arg-type]
    bot.prepare(facts)
    workers = workers or min(os.process_cpu_count() or 1, options.MOST_WORKERS)
    settings = Settings(shared, seed, api_key, [host, *(allow_host or ())], allow_origin or (), workers, queue)
    config = uvicorn.Config(create_app(bot, facts, settings), log_level="warning", access_log=False, ws="none")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"can't listen on {host}:{port}: {error.strerror}. Give another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small response waits 40 ms for an ACK
    note(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
