"""Why a record may be restricted. The list is closed, since a reason goes into a receipt."""

from typing import Literal

Reason = Literal[
    "art18_request",
    "accuracy_contested",
    "unlawful_processing",
    "legal_claims",
    "objection_pending",
    "consent_withdrawn",
]
