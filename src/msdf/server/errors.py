"""Refusals, in the OpenAI API's shape."""

from fastapi.responses import JSONResponse

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 500: "server_error"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def refusal(status: int, message: str) -> JSONResponse:
    error = {"message": message, "type": _TYPES.get(status, "invalid_request_error"), "param": None, "code": None}
    return JSONResponse({"error": error}, status, _HEADERS.get(status))
