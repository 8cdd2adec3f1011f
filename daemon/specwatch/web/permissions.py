"""What each visitor may ask for. Whatever is not named here is for managers alone."""

from enum import IntEnum


class Standing(IntEnum):
    STRANGER = 0
    # Anyone on a page that has no accounts, and a program with the token.
    UNNAMED = 1
    ANALYST = 2
    MANAGER = 3


_BY_ENDPOINT = {
    "static": Standing.STRANGER,
    "verdict_css": Standing.STRANGER,
    "monitoring.health": Standing.STRANGER,
    "signing.sign_in": Standing.STRANGER,
    "signing.sign_out": Standing.ANALYST,
    "signing.own_password": Standing.ANALYST,
    "api.acknowledge": Standing.UNNAMED,
    "api.add_official_result": Standing.UNNAMED,
    "verdict.acknowledge": Standing.UNNAMED,
    "verdict.add_official_result": Standing.UNNAMED,
}
# The pages that show the record.
_FOR_READING = {"api", "front", "history", "models", "monitoring", "results", "sample", "trends", "verdict"}


def needed_for(endpoint: str, method: str) -> Standing:
    is_reading = method in ("GET", "HEAD") and endpoint.partition(".")[0] in _FOR_READING
    return _BY_ENDPOINT.get(endpoint, Standing.UNNAMED if is_reading else Standing.MANAGER)
