"""Every failure that a caller is expected to handle. Messages never hold a user's text."""


class Error(Exception):
    """Something unexpected went wrong."""

    code = "internal"
    status = 500
    exit_code = 1


class InvalidInput(Error):
    """The input is malformed. Nothing was changed."""

    code, status, exit_code = "bad_request", 400, 2


class TooLarge(InvalidInput):
    """The input is past a stated limit. Nothing was changed."""

    code, status = "payload_too_large", 413


class Unauthorized(Error):
    """The token or key is missing or wrong."""

    code, status, exit_code = "unauthorized", 401, 4


class Forbidden(Unauthorized):
    """The caller is known, but may not do this."""

    code, status = "forbidden_scope", 403


class NotFound(Error):
    """There is no such thing, or it may not be shown."""

    code, status, exit_code = "not_found", 404, 7


class Conflict(Error):
    """The request does not fit the current state."""

    code, status, exit_code = "conflict", 409, 3


class TenantErased(Conflict):
    """The tenant and its keys are gone."""

    code, status = "gone_erased", 410


class Held(Conflict):
    """A legal hold forbids the change."""

    code, status = "locked_legal_hold", 423


class SecretRefused(Error):
    """The text holds a credential, so it was not stored."""

    code, status, exit_code = "secret_refused", 400, 5


class Unavailable(Error):
    """A part that the request needs is not working. The message says what to do."""

    code, status, exit_code = "unavailable", 503, 6


class Damaged(Unavailable):
    """Sealed bytes do not open: they were altered, or the key is the wrong one."""

    code = "damaged"
