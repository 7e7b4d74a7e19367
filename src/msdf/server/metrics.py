"""What the server counts, for Prometheus."""

import time
from collections.abc import Callable

import prometheus_client as prometheus
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self, open_requests: Callable[[], float]) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.requests = prometheus.Histogram(
            "msdf_request_seconds", "Requests.", ["route", "status"], registry=registry
        )
        self.replies = prometheus.Counter("msdf_replies", "Replies, by kind.", ["kind"], registry=registry)
        gauge = prometheus.Gauge("msdf_open_requests", "Turns that are running or waiting.", registry=registry)
        gauge.set_function(open_requests)


class Timed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                # By route and not by path, or made-up paths would grow the registry without end.
                route = getattr(scope.get("route"), "path", "").partition("{")[0] or "other"
                self._metrics.requests.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, counting)
